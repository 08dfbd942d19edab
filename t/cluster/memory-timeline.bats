#!/usr/bin/env bats
# The timeline of a real job's memory.
load ../lib

setup_file() {
    cluster_start --plugin-args timeout=5000 --jobmeter-conf '[agent]' --jobmeter-conf 'sample_interval = 0.25'
}

teardown_file() {
    cluster_stop
}

@test "memory is a level, which rises and falls" {
    local id
    id=$(submit --wrap 'sleep 1.5; dd if=/dev/zero bs=100M count=1 status=none | { head -c 1; sleep 2; }; sleep 2')
    job_json "$id" >/dev/null
    run -0 jobmeter show "$id"
    grep -E '^Memory .*▁.*(▇|█).*▁.* 10[0-9] MiB' <<<"$output"
}
