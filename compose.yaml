# Tandem on one machine, with PostgreSQL and Jaeger. See docs/deploy.md.
#
#   docker compose up --build --detach
#   export TANDEM_TOKEN=$(docker compose run --rm -T tokens)
name: tandem

x-service: &service
  build: .
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 20s
  volumes: ["tokens:/tokens:ro"]
  depends_on:
    tokens: { condition: service_completed_successfully }
    postgres: { condition: service_started }

x-environment: &environment
  TANDEM_DATABASE_URL: postgres://tandem:tandem@postgres/tandem
  TANDEM_ADMIN_LISTEN: 0.0.0.0:9090
  TANDEM_TOKENS_FILE: /tokens/tokens.toml
  # Every port is published on loopback, so no call leaves this machine.
  TANDEM_PLAINTEXT: "true"
  OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4317
  OTEL_EXPORTER_OTLP_PROTOCOL: grpc

services:
  order-svc:
    <<: *service
    command: [order-svc]
    environment:
      <<: *environment
      TANDEM_LISTEN: 0.0.0.0:50051
      TANDEM_INVENTORY_URL: http://inventory-svc:50052
      TANDEM_INVENTORY_TOKEN_FILE: /tokens/order-svc
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:9091:9090"]

  inventory-svc:
    <<: *service
    command: [inventory-svc]
    environment:
      <<: *environment
      TANDEM_LISTEN: 0.0.0.0:50052
    ports: ["127.0.0.1:50052:50052", "127.0.0.1:9092:9090"]

  postgres:
    image: &postgres docker.io/library/postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: tandem
      POSTGRES_PASSWORD: tandem
    volumes: ["database:/var/lib/postgresql/data"]

  jaeger:
    image: docker.io/jaegertracing/jaeger:2.10.0
    restart: unless-stopped
    ports: ["127.0.0.1:16686:16686", "127.0.0.1:4317:4317"]

  # Borrows PostgreSQL's image for its shell.
  tokens:
    image: *postgres
    entrypoint: [sh, /compose-tokens, /tokens]
    network_mode: none
    logging: { driver: none }
    volumes: ["tokens:/tokens", "./deploy/compose-tokens:/compose-tokens:ro"]

volumes:
  database:
  tokens:
