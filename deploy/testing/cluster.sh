#!/usr/bin/env bash
# The test's namespace, its steps, and the questions that they ask of the cluster.

# Fixed now, so that switching contexts in another terminal cannot redirect the test.
context=$(kubectl config current-context)
namespace=tandem-test-$(od -An -N4 -tx1 /dev/urandom | tr -d ' ')

kubectl() { command kubectl --context "$context" --namespace "$namespace" "$@"; }
helm() { command helm --kube-context "$context" --namespace "$namespace" "$@"; }

# A server on loopback proves nothing, since it may be a tunnel. The nodes' addresses do.
is_local() {
    [[ $context =~ ^(kind-.+|k3d-.+|minikube|docker-desktop|rancher-desktop)$ ]] && return
    local nodes node
    nodes=$(kubectl get nodes -o 'jsonpath={..addresses[?(@.type=="InternalIP")].address}')
    for node in ${nodes:-none}; do
        [[ " $(hostname -I) " == *" $node "* ]] || return
    done
}

confirm_cluster() {
    local answer=
    case $* in
    --yes) return ;;
    '') ;;
    *) echo "usage: deploy/test [--yes]" >&2 && exit 2 ;;
    esac
    is_local && return
    echo "The cluster \"$context\" is not on this machine." >&2
    [[ ! -t 0 ]] || read -rp "Create the namespace $namespace there, and run the test in it? [y/N] " answer
    [[ $answer == [yY]* ]] || { echo "Nothing was done. Pass --yes to run there." >&2 && exit 2; }
}

# Each step builds on those before it, so the first failure ends the run.
run_steps() {
    work=$(mktemp -d)
    kubectl create namespace "$namespace"
    exec 3>&1
    trap clean_up EXIT
    kubectl label namespace "$namespace" pod-security.kubernetes.io/enforce=restricted >/dev/null
    SECONDS=0
    for step; do
        "$step" >"$work/step.log" 2>&1
        printf 'ok %4d s  %s\n' "$SECONDS" "${step//_/ }"
    done
    step=
}

clean_up() {
    set +e
    exec >&3 2>&3
    if [[ -n ${step-} ]]; then
        echo "FAILED     ${step//_/ }"
        cat "$work/step.log"
        kubectl get pods -o wide
        kubectl events --types Warning | tail -n 20
        kubectl logs --selector app.kubernetes.io/name=tandem --all-containers --prefix --ignore-errors --tail 20
    fi
    command kubectl --context "$context" delete namespace "$namespace" --wait=false
    remove_images
    rm -rf "$work"
}

equal() {
    [[ $1 == "$2" ]] || { echo "expected \"$2\", got \"$1\"" && return 1; }
}

prints() {
    local output
    output=$("${@:2}") && equal "$output" "$1"
}

prints_something() { [[ -n $("$@") ]]; }

eventually() {
    local deadline=$((SECONDS + 120))
    until "$@" >"$work/attempt.log" 2>&1; do
        ((SECONDS < deadline)) || { echo "timed out: $*" && cat "$work/attempt.log" && return 1; }
        sleep 1
    done
}

# each_pod COMPONENTS TEMPLATE
each_pod() {
    kubectl get pods --selector "app.kubernetes.io/component in ($1)" -o "go-template={{range .items}}$2{{end}}"
}

pods() { each_pod "$1" '{{if not .metadata.deletionTimestamp}}{{println .metadata.name}}{{end}}'; }
ready_pods() { each_pod order,inventory '{{range .status.containerStatuses}}{{if .ready}}{{.name}} {{end}}{{end}}'; }
restarts() { each_pod order,inventory '{{println .metadata.name (index .status.containerStatuses 0).restartCount}}'; }
count_pods() { each_pod "$1" '{{println}}' | wc -l; }

rolled_out() {
    local deployment
    for deployment in deployment/tandem-{order,inventory}; do
        kubectl rollout status "$deployment" --timeout 2m
    done
}

only_current_pods_are_left() {
    eventually prints "$1" count_pods order
    eventually prints "$1" count_pods inventory
}
