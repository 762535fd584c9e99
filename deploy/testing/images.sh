#!/usr/bin/env bash
# shellcheck disable=SC2154 # cluster.sh sets namespace and work.
# Builds the images without pulling any, and hands them to the cluster.

registry=${REGISTRY:-localhost}
image=$registry/tandem:$namespace
toolbox_image=$registry/tandem-toolbox:$namespace

publish() {
    if [[ -n ${REGISTRY-} ]]; then
        buildah push "$1"
    else
        buildah push "$1" "docker-archive:$work/image.tar:$1"
        ${LOAD_IMAGE:-load-image} "$work/image.tar"
        rm "$work/image.tar"
    fi
}

remove_images() { buildah rmi "$image" "$toolbox_image" >/dev/null 2>&1; }

the_image_is_small_and_has_no_shell() {
    buildah build --target prebuilt --tag "$image" .
    buildah push "$image" "dir:$work/image"
    local blob megabytes
    mkdir "$work/files"
    for blob in "$work"/image/*; do
        # Not every blob is a layer.
        tar -xf "$blob" -C "$work/files" 2>/dev/null || true
    done
    equal "$(find "$work/files" ! -type d -printf '%f\n' | sort | xargs)" \
        'ca-certificates.crt inventory-svc order-svc tandem'
    equal "$(buildah inspect --format '{{.OCIv1.Config.User}}' "$image")" 10001:10001
    megabytes=$(du --summarize --apparent-size --block-size MB "$work/files" | cut -d M -f 1)
    echo "           The image unpacks to $megabytes MB." >&3
    ((megabytes < 50))
    publish "$image"
}

# The image under test, with this machine's PostgreSQL and a shell added.
build_toolbox() {
    local root=$work/toolbox bin programs
    bin=$(tests/postgres bindir)
    programs=("$bin"/{initdb,pg_ctl,postgres} "$("$bin/pg_config" --pkglibdir)"/{dict_snowball,plpgsql}.so /bin/{sh,sleep})
    mkdir -p "$root/etc"
    {
        printf '%s\n' "${programs[@]}" "$("$bin/pg_config" --sharedir)" /usr/share/zoneinfo/UTC
        ldd "${programs[@]}" | grep -oP '\s\K/\S+'
    } | sort -u | xargs cp --recursive --dereference --parents --target-directory "$root"
    echo 'postgres:x:10001:10001::/data:/bin/sh' >"$root/etc/passwd"
    chmod -R a+rX "$root"
    printf 'FROM %s\nCOPY . /\nENV PATH=/usr/local/bin:/bin:%s\n' "$image" "$bin" >"$root/Containerfile"
    buildah build --pull-never --tag "$toolbox_image" "$root"
    publish "$toolbox_image"
}
