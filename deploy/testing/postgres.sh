#!/usr/bin/env bash
# shellcheck disable=SC2154 # cluster.sh and images.sh set the variables.
# A PostgreSQL in the test's namespace, which takes only TLS and a password.

postgres_starts() {
    local host=postgres.$namespace.svc password
    password=$(openssl rand -hex 16)
    local new_key=(openssl req -x509 -days 1 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256)
    "${new_key[@]}" -subj /CN=authority -keyout "$work/ca.key" -out "$work/ca.crt"
    "${new_key[@]}" -subj /CN=postgres -keyout "$work/tls.key" -out "$work/tls.crt" \
        -CA "$work/ca.crt" -CAkey "$work/ca.key" \
        -addext "subjectAltName=DNS:$host" -addext basicConstraints=CA:FALSE
    kubectl create secret generic postgres "--from-file=$work/"{ca.crt,tls.crt,tls.key} \
        --from-literal "password=$password" --from-literal 'pg_hba.conf=hostssl all all all scram-sha-256'
    kubectl create secret generic tandem-database --from-literal "url=postgres://postgres:$password@$host/postgres"

    build_toolbox
    eventually kubectl get serviceaccount default
    sed "s|TOOLBOX_IMAGE|$toolbox_image|" deploy/testing/postgres.yaml | kubectl create -f -
    kubectl wait pod/postgres --for condition=Ready --timeout 2m
    kubectl exec postgres -- initdb --encoding UTF8 --no-locale --no-sync --pwfile /secret/password
    start_postgres
}

start_postgres() {
    kubectl exec postgres -- pg_ctl start --log /data/log --options "-h '*' -k /data -c hba_file=/secret/pg_hba.conf \
        -c ssl=on -c ssl_cert_file=/secret/tls.crt -c ssl_key_file=/secret/tls.key"
}

crash_postgres() { kubectl exec postgres -- pg_ctl stop --mode immediate; }
