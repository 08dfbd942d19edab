#!/usr/bin/env bats
# The group TOPDOWN on modelled nodes.
load ../lib
load lib

top_down() {
    node "$1,fast,cores=4"
    on_node jobmeter run -a -g TOPDOWN --json model-stream 100
}

@test "each CPU that has top-down events gives the model's shares" {
    for cpu in icx spr emr gnr srf cwf zen4 mi300a zen5 zen6; do
        # shellcheck disable=SC2016 # jq's variable
        holds "$(top_down "$cpu")" '.metrics | map_values(.value) | (.ipc / 8) as $useful |
            (.retiring_share | near($useful; 0.02)) and (.frontend_share | near(0.1; 0.02)) and
            (.backend_share | near(0.85 - $useful; 0.02)) and (.bad_speculation_share | near(0.05; 0; 0.01))'
    done
}

@test "Neoverse cores give the shares of the two ends, without the stalls after wrong guesses" {
    for cpu in graviton3 grace n2 n3 v3; do
        # shellcheck disable=SC2016 # jq's variable
        holds "$(top_down "$cpu")" '.metrics | map_values(.value) | (.ipc / 8) as $useful |
            (.backend_share | near(0.85 - $useful; 0.005)) and .retiring_share == null and .bad_speculation_share == null and
            (.frontend_share | if "'"$cpu"'" == "n2" then . == null else near(0.1; 0.02) end)'
    done
}

@test "the others give none" {
    for cpu in skx zen3 graviton2 vera; do
        holds "$(top_down "$cpu")" '.metrics | .ipc.value > 0 and .backend_share.quality == "unavailable"'
    done
}
