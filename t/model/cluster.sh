# shellcheck shell=bash
# Modelled nodes for a throw-away cluster. DIR is the cluster's folder, NODE a node's name.

# model_install BUILD DIR: put the model's programs in DIR/bin, where every user can run them.
model_install() {
    mkdir -p "$2/bin"
    cp -P "$1"/t/model/bin/* "$2/bin/"
    chmod -R a+rX "$2/bin"
}

# model_create DIR NODE CPU[,SWITCH...]
model_create() {
    "$1/bin/jobmeter-model" create "$1/model/$2" "$3"
}

# model_add_gpus DIR NODE N[,SWITCH...]: print the node's lines of gres.conf.
model_add_gpus() {
    "$1/bin/model-gpu" create "$1/model/$2" "$3" &&
        "$1/bin/model-gpu" gres "$1/model/$2" | sed "s/^/NodeName=$2 /"
}

# model_node_spec DIR NODE: the node's size, for slurm.conf.
model_node_spec() {
    "$1/bin/jobmeter-model" slurm "$1/model/$2"
}

# model_env DIR NODE: NAME=VALUE lines for whatever runs on the node.
model_env() {
    "$1/bin/jobmeter-model" env "$1/model/$2"
}
