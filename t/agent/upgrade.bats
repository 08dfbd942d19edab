#!/usr/bin/env bats
# stored/checkpoint-1.hex is from release 0.1.0 on a modelled Ice Lake: job 7 with its batch step,
# and step 1 counting the group L2. t/install/slow/upgrade.bats has a step that goes on.

load lib

teardown() {
    agent_teardown
}

@test "a checkpoint of format 1 gives back every step's counts, its group's extras and its series" {
    agent_setup icx 'sample_interval = 0.5'
    agent_start
    daemon_kill agent TERM
    sqlite3 "$CLUSTER/state/outbox.db" \
        "REPLACE INTO checkpoint VALUES (1, X'$(tr -d '\n' <"$BATS_TEST_DIRNAME/stored/checkpoint-1.hex")')"
    agent_start
    holds "$(record 7 1)" '.state == "died" and .group == "L2" and .cpus == 4 and (.elapsed | near(3.0222; 1e-4)) and
        (.quantities | .l2_load_bytes.value == 38560000000 and .cycles.value == 23200000000 and
            .cpu_time.value == 8.01 and (.energy.value | near(130.95885; 1e-6)) and .energy_gpu.applies == false)'
    holds "$(record 7 batch)" '.quantities.energy.value | near(0.42629; 1e-4)'
    holds "$(outbox)" 'map(select(.job_id == 7 and .points)) | length == 1 and .[0].revision > 64'
}
