# What the tests of the self-check share. They run with the default settings, which have it on.
# shellcheck disable=SC2034 # for the functions that write the configuration
JOBMETER_LINES=()

# checked STATE-FOLDER FILTER: does the node's result pass the jq filter?
checked() {
    jq -e "$2" "$1/self-check.json" >/dev/null 2>&1
}

SETTLED='.result != "waiting" and .result != "started" and .problem == null'

# skip_wait MODEL-FOLDER TRIES: skip the longest that the agent waits after so many tries.
skip_wait() {
    jobmeter-model skip "$1" $(($2 < 3 ? 35 : 2 << 2 * $2))
}

# idle_until MODEL-FOLDER STATE-FOLDER [FILTER]: leave a fast node idle until its result passes the
# filter, or has settled, and print the result. A busy machine can make a try run out of time, and
# then the wait for the next one is skipped too.
idle_until() {
    local filter=${3:-$SETTLED} tries late
    until checked "$2" "$filter"; do
        tries=$(jq .tries "$2/self-check.json" 2>/dev/null || echo 0)
        late=".tries > $tries and .result != \"started\" and (.problem | test(\"did not finish\"))"
        skip_wait "$1" "$tries"
        wait_until checked "$2" "[($filter)?, ($late)?] | any" || { cat "$2/self-check.json" >&2 && return 1; }
    done
    cat "$2/self-check.json"
}
