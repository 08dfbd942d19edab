#!/usr/bin/env bats
# Under full load nothing is lost and memory stays bounded. t/server/bench/ingest takes the times.
load ../../lib
load ../lib

setup_file() {
    server_start
    peer batch n1 1 0 | peer post /v2/batch
}

teardown_file() {
    cluster_stop
}

# A test's peak is to leave out the jobs and nodes that the server still holds from the one before.
setup() {
    daemon_kill server
    server_up
}

@test "100,000 records in batches are stored once, in under 100 MiB" {
    "$BUILD/t/server/load" records 100 100000 -- jobmeter acct -j 1
    sql_is 'SELECT count(*), sum(nodes_reported) FROM jobs WHERE job_id >= 100' '50000|50000'
    (($(peak_kib) < 100 * 1024))
}

@test "a job of 10,000 nodes that all report at once is one whole job, in under 100 MiB" {
    (($(ulimit -Hn) > 11000)) || skip "needs 11,000 descriptors"
    "$BUILD/t/server/load" job 2 10000 -- jobmeter acct -j 1
    wait_until job_is 2 '.quantities.cpu_time | .quality == "measured" and .value > 2.39e7'
    sql_is 'SELECT count(*) FROM series JOIN jobs ON id = job WHERE job_id = 2' 10000
    (($(peak_kib) < 100 * 1024))
    jobmeter db check
}

@test "readers that stall hold up neither records nor other users, and each user has a limit" {
    need_root
    readers=()
    for _ in {1..8}; do
        # shellcheck disable=SC2216 # it must not read
        jobmeter acct -a -S 2020-01-01 --json 3>&- | sleep 600 3>&- &
        readers+=($!)
    done
    at_limit() { jobmeter acct -j 1 2>&1 | grep -q "8 queries running"; }
    wait_until at_limit
    peer batch n1 3 "$(id -u nobody)" | peer post /v2/batch
    as_user nobody jobmeter acct -j 3
    (($(peak_kib) < 100 * 1024))
    kill "${readers[@]}"
    wait_until jobmeter acct -j 1
}
