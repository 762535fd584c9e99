# One image holds order-svc, inventory-svc and tandem, and no shell.
#
#   docker build -t tandem .                                       from source
#   deploy/compile && docker build -t tandem --target prebuilt .   needs no base image

FROM scratch AS empty
LABEL org.opencontainers.image.title="Tandem" \
      org.opencontainers.image.description="Order and inventory services over gRPC" \
      org.opencontainers.image.licenses="MIT OR Apache-2.0"
ENV PATH=/usr/local/bin
USER 10001:10001
CMD ["tandem", "--help"]

FROM empty AS prebuilt
COPY deploy/dist/ /

FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    deploy/compile

FROM empty
COPY --from=build /src/deploy/dist/ /
