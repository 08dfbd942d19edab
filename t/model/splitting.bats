#!/usr/bin/env bats
# The ledger's rules against the truth of modelled sockets that several jobs share.
# doc/performance.md has the figures, and the worlds in which they miss their goals.
load ../lib

STEADY_POWER='map(select(.world | IN("changing clock", "uneven static power", "all at once") | not))'

setup_file() {
    "$BUILD/t/model/splitting" >"$BATS_FILE_TMPDIR/table"
}

# errors QUANTITY: for each world and subset of its jobs after the first hours, our errors, those
# of the split by events, and the least of all the other rules'.
errors() {
    jq -Rn --arg quantity "$1" '
        [inputs | split("\t") | select(.[2] == $quantity and .[1] != "first two hours")
            | {world: .[0], subset: .[1], rule: .[3], median: (.[5] | tonumber), p95: (.[6] | tonumber)}]
        | group_by([.world, .subset])
        | map((.[] | select(.rule == "jobmeter")) + {by_events: (.[] | select(.rule == "by events"))}
            + (map(select(.rule != "jobmeter"))
                | {other_median: (map(.median) | min), other_p95: (map(.p95) | min)}))
    ' "$BATS_FILE_TMPDIR/table"
}

@test "with a steady clock and even static power, energy is within 5% at the median and 15% at the 95th percentile" {
    holds "$(errors energy | jq "$STEADY_POWER")" 'length == 24 and all(.median <= 5 and .p95 <= 15)'
}

@test "there the energy error is at most half that of the best other rule" {
    holds "$(errors energy | jq "$STEADY_POWER")" \
        'length == 24 and all(.median <= .other_median / 2 and .p95 <= .other_p95 / 2)'
}

@test "in every world energy is within 8% and 28%, and closer than by any other rule" {
    holds "$(errors energy)" 'length == 36 and all(.median <= 8 and .p95 <= 28
        and .median < .other_median and .p95 < .other_p95)'
}

@test "in every world the traffic error is that of a split by events, which no other rule beats" {
    holds "$(errors traffic)" 'length == 36 and all(.median == .by_events.median and .p95 == .by_events.p95
        and .median <= .other_median and .p95 <= .other_p95)'
}

@test "traffic is within 5% at the median where the events miss few reads, or count writes too" {
    holds "$(errors traffic | jq 'map(select(.world | IN("few misses", "write events")))')" \
        'length == 8 and all(.median <= 5)'
}
