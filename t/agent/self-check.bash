# What the tests of the self-check share. They run with the default settings, which have it on.
# shellcheck disable=SC2034 # for the functions that write the configuration
JOBMETER_LINES=()

# checked STATE-FOLDER FILTER: does the node's result pass the jq filter?
checked() {
    jq -e "$2" "$1/self-check.json" >/dev/null 2>&1
}

SETTLED='.result != "waiting" and .result != "started" and .problem == null'

# idle_until MODEL-FOLDER STATE-FOLDER [FILTER]: leave a fast node idle until its result passes the
# filter, or has settled, and print the result. The wait for the random moment is skipped.
idle_until() {
    jobmeter-model skip "$1" 35
    wait_until checked "$2" "${3:-$SETTLED}" || { cat "$2/self-check.json" >&2 && return 1; }
    cat "$2/self-check.json"
}
