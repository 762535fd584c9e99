#!/usr/bin/env bash
# shellcheck disable=SC2154 # cluster.sh and images.sh set the variables.
# The caller: a steady load of orders through the retrying client, and where its calls land.

start_toolbox() {
    sed "s|TOOLBOX_IMAGE|$toolbox_image|" deploy/testing/toolbox.yaml | kubectl create -f -
    kubectl wait pod/toolbox --for condition=Ready --timeout 2m
}

tandem() { kubectl exec toolbox -- tandem "$@"; }

count_orders() { tandem order list --json "$@" | awk '/"ord_/ { n++ } END { print n + 0 }'; }

start_load() {
    kubectl exec toolbox -- sh -c 'echo $$ >/data/pid && exec "$@"' - \
        tandem bench --rate 50 --seconds 1800 --retry --yes --json >"$work/$1.json" 2>"$work/$1.log" 3>&- &
    load=$!
    each_pod_gets inventory BatchApply || { cat "$work/$1.log" && return 1; }
}

# finish_load NAME [REASON]: the load has to find every acknowledged order and the right stock, and
# no call may have failed, unless with REASON.
finish_load() {
    # shellcheck disable=SC2016 # The pod's shell expands it.
    kubectl exec toolbox -- sh -c 'read -r pid </data/pid && kill -INT "$pid"' || { cat "$work/$1".* && return 1; }
    wait "$load" || [[ -n ${2-} ]] || { cat "$work/$1".* && return 1; }
    cat "$work/$1".*
    equal "$(reported "$1" lost_orders)" 0
    [[ $(reported "$1" faults) =~ ^\[(\"[0-9]+\ calls\ failed\ with\ ${2-}\")?\]$ ]]
    echo "           $(reported "$1" orders) orders, slowest $(reported "$1" max_ms) ms, errors $(reported "$1" errors)" >&3
}

# reported NAME FIELD: kubectl is the one reader of JSON that is sure to be here.
reported() {
    kubectl patch --local -f - --type merge --patch '{}' -o "jsonpath={.report.$2}" \
        <<<"{\"apiVersion\": \"v1\", \"kind\": \"Report\", \"report\": $(<"$work/$1.json")}"
}

# answered POD METHOD
answered() {
    kubectl get --raw "/api/v1/namespaces/$namespace/pods/$1:9090/proxy/metrics" |
        awk -v series="tandem_calls_total{method=\"$2\",reason=\"OK\"}" '$1 == series { n = $2 } END { print n + 0 }'
}

answered_more_than() { (($(answered "$2" "$3") > $1)); }

# each_pod_gets SERVICE METHOD
each_pod_gets() {
    local pods pod before
    pods=$(pods "$1")
    for pod in ${pods:?}; do
        before=$(answered "$pod" "$2") || return
        eventually answered_more_than "$before" "$pod" "$2" || return
    done
}
