#!/usr/bin/env bats
# Random settings, jobs and faults on real Slurm, against the model's truth and sacct.
load ../../lib
load ../lib

@test "over 1,000 jobs on 42 random clusters, every total, rate and efficiency is right" {
    need_root
    play_and_judge 7 {1..42}
    ((${output%% *} >= 1000))
}
