#!/usr/bin/env bats
# A row in the table of quantities reaches every interface. system_time stands for any.
load ../lib

setup_file() {
    cluster_start --plugin-args timeout=5000 --jobmeter-conf '[agent]' \
        --jobmeter-conf 'sample_interval = 0.5' --jobmeter-conf 'report_interval = 0.5'
    printf '%s\n' '[in the kernel]' 'when = system_time > 0.5' 'evidence = {system_time} there' 'advice = None.' \
        >"$CLUSTER/etc/rules.ini"
    printf '[reports]\nrules = %s\n' "$CLUSTER/etc/rules.ini" >>"$JOBMETER_CONF"
    ID=$(submit --wrap 'timeout 4 dd if=/dev/zero of=/dev/null bs=1M; true')
    export ID
}

teardown_file() {
    cluster_stop
}

kernel_is_busy() {
    curl --silent --noproxy '*' --oauth2-bearer "$(cat "${CLUSTER_DB%/*}/metrics.token")" "$CLUSTER_URL/metrics" |
        awk '/^jobmeter_node_system_cpus\{/ && $2 > 0.1 { found = 1 } END { exit !found }'
}

@test "/metrics has its rate" {
    wait_until -20 kernel_is_busy
}

@test "acct, the timeline and rules have it" {
    holds "$(job_json "$ID")" '.quantities.system_time.value > 0.5'
    holds "$(jobmeter acct -X -j "$ID" -n -P --noconvert -o system_time)" '. > 0.5'
    run -0 jobmeter show "$ID"
    [[ $output == *'In the kernel'* && $output == *'Verdict'*'in the kernel'* ]]
    jobmeter show "$ID" --html | grep -q 'In the kernel'
}
