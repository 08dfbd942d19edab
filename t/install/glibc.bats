#!/usr/bin/env bats
# A quick guard for what slow/enterprise.bats proves with EL8's own compiler.
load ../lib

# Print the functions of glibc that these files call, and that release 2.28 did not have. glibc
# keeps each function's old versions, so its first one says when it came.
later_functions() {
    # These are what newer headers make of old calls.
    local renamed='^(__isoc23_.*|__.*_chk|[fl]?stat(at)?(64)?|mknod(at)?)$'
    ldd "$BUILD/stage/sbin/jobmeterd" | awk '/lib[cm]\.so/ { print $3 }' | xargs objdump -T |
        awk 'NF > 2 && $(NF - 1) ~ /GLIBC_2\./ { split($(NF - 1), v, "."); if (v[2] + 0 <= 28) print $NF }' |
        sort -u >"$BATS_TEST_TMPDIR/old"
    objdump -T "$@" | awk '/\*UND\*/ && /GLIBC_2\./ { print $NF }' | sort -u |
        comm -23 - "$BATS_TEST_TMPDIR/old" | grep -vE "$renamed" || true
}

@test "the node's and the client's parts call nothing that EL8's glibc lacks" {
    cd "$BUILD/stage"
    # The server does, which shows that they are found.
    run -0 later_functions sbin/jobmeter-server
    [[ $output == *pthread_cond_clockwait* ]]
    run -0 later_functions sbin/jobmeterd bin/jobmeter libexec/jobmeter/kernels lib/libcounters.so \
        lib/jobmeter/{jobmeter,acct_gather_energy_jobmeter,tls,web}.so
    [ -z "$output" ]
}
