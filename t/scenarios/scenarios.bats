#!/usr/bin/env bats
# A few of the scenarios that slow/many.bats runs.
load ../lib
load lib

@test "on three random clusters, every total, rate and efficiency is right" {
    need_root
    play_and_judge 3 2 3 4
}
