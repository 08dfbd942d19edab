#!/usr/bin/env bats
# What one user or one stranger can cost the server, at full size. t/server/bench/bounded has the
# times of delivery.
load ../../lib
load ../lib
load ../bounded

setup_file() {
    ((EUID == 0)) || return 0
    server_with_jobs 100000
}

teardown_file() {
    cluster_stop
}

setup() {
    need_root
}

crowds_are_bounded() {
    (($(ulimit -Hn) > 9000)) || skip "needs 9,000 descriptors"
    for habit in "${STRANGERS_HABITS[@]}" "${USERS_HABITS[@]}"; do
        echo "$habit"
        holds "$(beside_crowd "$habit" 8000 2)" '.mib < 200 and .opened >= 8000'
    done
}

@test "8,000 connections of any habit add under 200 MiB, and nodes deliver meanwhile" {
    crowds_are_bounded
}

@test "a user's longest lists add under 200 MiB" {
    holds "$(with_lists 8 "${LISTS[@]}")" '.mib < 200'
}

@test "the log stays under 300 MiB beside busy readers and one that has stalled" {
    listing='jobmeter acct -S 2020-01-01 -P'
    holds "$(beside_readers 200000 "$listing" "$listing" "$listing | sleep 1000")" '.log_mib > 200 and .log_mib < 300'
    logged server "ended a query"
    jobmeter db check
}

@test "with TLS, 8,000 connections of any habit add under 200 MiB, and nodes deliver meanwhile" {
    switch_to_tls
    crowds_are_bounded
}
