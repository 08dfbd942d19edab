# play_and_judge AT-ONCE SEED...: fails unless all is right. Prints the table of errors, and leaves
# it in $output.
play_and_judge() {
    local seeds=("${@:2}")
    printf '%s\n' "${seeds[@]}" | xargs -P "$1" -I{} "$TOP/t/scenarios/play" {} "$BATS_TEST_TMPDIR/{}" 3>&-
    run -0 "$TOP/t/scenarios/judge" "${seeds[@]/#/$BATS_TEST_TMPDIR/}"
    # shellcheck disable=SC2154 # run sets it
    printf '# %s\n' "${lines[@]}" >&3
}
