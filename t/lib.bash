# What every bats file shares. scripts/lib/daemons.bash adds wait_until and daemon_*, and
# scripts/lib/cluster.bash adds cluster_start and cluster_stop, for setup_file and teardown_file.
bats_require_minimum_version 1.5.0

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=${JOBMETER_BUILD:-$TOP/build}
# Inside a cluster, its own copy of the programs is first already.
[ "${CLUSTER:-}" ] || PATH=$BUILD/stage/bin:$BUILD/stage/sbin:$PATH:/usr/sbin:/sbin
export TOP BUILD PATH
# shellcheck source=scripts/lib/cluster.bash
source "$TOP/scripts/lib/cluster.bash"

# Every test's configuration starts with these lines. A self-check would come at a random moment,
# and add its work to what a test counts or a benchmark times.
JOBMETER_LINES=('[agent]' 'self_check = no')

# Not for setup_file, where Debian 12's bats takes a skip for a failure.
need_root() {
    ((EUID == 0)) || skip "needs root"
}

# as_user NAME COMMAND...: run it as that user, in a folder that everyone can write.
as_user() {
    (cd "${CLUSTER:+$CLUSTER/work}" && setpriv --reuid "$1" --regid "$(id -g "$1")" --init-groups "${@:2}")
}

# submit SBATCH-ARGUMENT...: print the new job's id. Its output goes to $CLUSTER/work.
submit() {
    sbatch --parsable --chdir "$CLUSTER/work" "$@"
}

# job_in_state ID STATE: is that what Slurm says?
job_in_state() {
    [ "$(squeue -h -t all -j "$1" -o %T | sort -u)" = "$2" ]
}

job_left_queue() {
    [ -z "$(squeue -h -j "$1" 2>/dev/null)" ]
}

# job_is ID FILTER [ACCT-OPTION...]: is the jq filter true of the job's latest record?
job_is() {
    # jq -e passes on empty input, but "input" does not.
    jobmeter acct --json -j "$1" "${@:3}" 2>/dev/null |
        jq -ne "input | .jobs[-1] // empty | $2" >/dev/null 2>&1
}

# job_json ID [FILTER]: wait until the job has ended and its record is complete, or passes the jq
# filter, and print the record.
job_json() {
    local ended='all(., .steps[]; .state | tostring | test("RUNNING|PENDING|COMPLETING") | not)'
    local counted='.steps != [] and (.quantities.cpu_time.quality | . != "partial" and . != "unavailable")'
    if wait_until -120 job_left_queue "$1" && wait_until -30 job_is "$1" "${2:-$ended and $counted}"; then
        jobmeter acct --json -j "$1" | jq '.jobs[-1]'
    else
        jobmeter acct --json -j "$1" | brief >&2
        return 1
    fi
}

# JSON for a failure's message: one line, without what is absent.
brief() {
    jq -c 'walk(if type == "object" then with_entries(select(.value != null and
        (.value | type != "object" or .quality != "unavailable"))) else . end)' | cut -c 1-3000
}

# holds JSON FILTER: assert that the jq filter is true, and show the JSON if it is not.
# The filter may use near(EXPECTED; RELATIVE), near(EXPECTED; RELATIVE; ABSOLUTE) and step(NAME).
# Adding 0 makes a number a double: jq 1.7 otherwise tells 8.01 from 8.0099999999999998.
holds() {
    # shellcheck disable=SC2016 # jq's variables
    jq -e '
        def near($x; $rel; $abs): type == "number" and (. - $x | fabs) <= ([($x | fabs) * $rel, $abs] | max);
        def near($x; $rel): near($x; $rel; 0);
        def step($name): [.steps[] | select(.step == $name)][0];
        walk(if type == "number" then . + 0 else . end) |
    '"$2" <<<"${1:-null}" >/dev/null && return
    printf 'not true: %s\nof: %s\n' "$2" "$(brief <<<"$1")" >&2
    return 1
}

no_node_drained() {
    ! sinfo -hN -o '%N %T %E' | grep -E ' (drain|down|fail)'
}

# doc_commands PAGE HEADING: print the sh blocks under that heading of doc/PAGE.md.
doc_commands() {
    awk -v heading="$2" '
        /^```/ { fenced = !fenced; shell = fenced && $0 == "```sh"; next }
        !fenced && sub(/^#+ /, "") { inside = $0 == heading }
        inside && shell { print; found = 1 }
        END { exit !found }' "$TOP/doc/$1.md"
}

# The names of fields, figures and metrics that release 0.1.0 documented.
documented_names() {
    grep -v '^#' "$TOP/t/acct/names-0.1.0.txt"
}

# values_stay EARLIER NOW: two JSON records of one job. Each value of the first, and of its steps, is
# in the second with the same quality, or partial if the job still runs and its node has fallen silent.
values_stay() {
    # shellcheck disable=SC2016 # jq's variables
    holds "[$1, $2]" '.[1] as $now | .[0] | .state == $now.state and .name == $now.name and
        (.steps | length) == ($now.steps | length) and
        ([[., $now], (.steps[] | .step as $name | [., ($now | step($name))])] | all(.[1].quantities as $kept |
            .[0].quantities | to_entries | all(.value as $was | $was.value == null or
                ($kept[.key] | (.quality == $was.quality or $now.running and .quality == "partial" and
                    (.reason | test("stopped reporting"))) and (.value | near($was.value; 1e-9))))))'
}
