#!/usr/bin/env bats
# The Fortran module, compiled from its installed source as the manual says.
# shellcheck disable=SC2154 # bats sets stderr
load ../lib
load ../model/lib

setup_file() {
    export PKG_CONFIG_PATH=$BUILD/stage/lib/pkgconfig LD_LIBRARY_PATH=$BUILD/stage/lib JOBMETER_CONF=/dev/null
    cd "$BATS_FILE_TMPDIR" || return
    # shellcheck disable=SC2046 # a list of options
    gfortran -std=f2008 -Wall -Wextra -Werror -fcheck=all -fopenmp "$(pkg-config --variable=fortran counters)" \
        "$TOP/t/counters/regions.f90" $(pkg-config --libs counters) -o marked
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

@test "the manual's program builds by the manual's command, and its region has its FLOP" {
    # shellcheck disable=SC2016 # Markdown's fences
    sed -n '/^```fortran/,/^```$/{/```/!p}' "$TOP/doc/c-api.md" >solver.f90
    doc_commands c-api Fortran | grep ^gfortran | bash
    node icx
    on_node jobmeter run -m -g FLOPS_DP --json -o "$NODE/record" -- ./solver
    holds "$(<"$NODE/record")" '.regions[0] | .name == "solve" and .calls == 1 and .quantities.flops_dp.value > 0'
}

@test "threads add up, trailing blanks do not count, and a status replaces the message" {
    run -0 --separate-stderr jobmeter run -m --json -o record ./marked solve
    [[ $output == "-1 -1 -1" && ! $stderr ]]
    holds "$(<record)" '.regions | length == 1 and (.[0] | .name == "solve" and .calls == 40 and .threads == 2 and
        .quantities.cpu_time.quality == "measured")'
}

@test "a misspelt end is named, a few times, and the report has the region" {
    run -0 --separate-stderr jobmeter run -m -o report ./marked Solve
    [[ $stderr == *'region "Solve" ends, but this thread has not begun it'* ]]
    ((${#stderr_lines[@]} <= 12))
    grep 'solve.*never ended' report
}

@test "a group that cannot be counted is named, and the program goes on" {
    run -0 --separate-stderr ./marked solve NO_SUCH
    [[ $output == "0 0 0" && $stderr == "libcounters: no region is measured: "*NO_SUCH* ]]
}
