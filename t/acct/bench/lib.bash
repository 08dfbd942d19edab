# What the benchmarks of reports share.
TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/../../.." && pwd)
BUILD=${JOBMETER_BUILD:-$TOP/build}
# shellcheck source=scripts/lib/cluster.bash
source "$TOP/scripts/lib/cluster.bash"
export TZ=UTC
# shellcheck disable=SC2034 # for the benchmarks
rounds=${BENCH_ROUNDS:-11}

# microseconds RUNS COMMAND...: the median, with no shell's time in it.
microseconds() {
    local words=("${@:2}")
    hyperfine --shell=none --style=none --runs "$1" --export-csv /dev/stdout -n command "${words[*]@Q}" 2>/dev/null |
        awk -F , 'NR == 2 { printf "%.0f\n", $4 * 1e6 } END { exit NR != 2 }'
}

# The microseconds that a command takes: the median of nine runs, or for a slow command one run.
timed() {
    local first
    first=$(microseconds 1 "$@") || return
    if ((first < 30000)); then microseconds 9 "$@"; else echo "$first"; fi
}

# report WHAT GOAL: print a line of the table from lines of "OURS PEER RATIO", one for each round.
report() {
    jq -Rrs --arg what "$1" --arg goal "$2" '
        def median: sort | .[length / 2 | floor];
        def tenths: . * 10 | round / 10;
        [split("\n")[:-1][] | split(" ") | map(tonumber)] | transpose |
        [$what, (.[0, 1] | "\(median / 1000 | tenths) ms"),
         (.[2] | "\(median | tenths)x", "\(min | tenths)-\(max | tenths)"), $goal] | @tsv'
}

# on_both WHAT GOAL LARGE-DB SMALL-DB ARGUMENT...: a line for one report on two databases.
on_both() {
    local command=("$BUILD/stage/bin/jobmeter" "${@:5}" --db) round
    for ((round = 0; round < rounds; round++)); do
        echo "$(timed "${command[@]}" "$3") $(timed "${command[@]}" "$4")"
    done | awk '{ print $1, $2, $1 / $2 }' | report "$1" "$2"
}
