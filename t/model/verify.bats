#!/usr/bin/env bats
# `jobmeter verify` passes on every modelled CPU, and fails with each kind of wrong arch file.
load ../lib
load lib

verify() {
    on_node jobmeter verify -r 1 -t 10
}

# wrong_arch CPU MATCH KERNEL QUANTITY FORMULA EVENT...: a site's arch file that counts the quantity
# so makes that kernel fail.
wrong_arch() {
    node "$1,cores=4"
    mkdir "$NODE/site/archs"
    printf '%s\n' '[cpu]' 'title = Wrong' "extends = $1" "match = $2" '[quantities]' "$4 = $5" \
        '[events]' "${@:6}" >"$NODE/site/archs/wrong.ini"
    run -1 verify
    grep -E "^$3 +$4 .*FAIL" <<<"$output"
}

@test "verify passes on every CPU that can count FLOP or bytes, and says so on those that cannot" {
    local cpu pids=() failed=0
    for cpu in "${MODELLED_CPUS[@]}"; do
        (node "$cpu,cores=4" && verify >"$BATS_TEST_TMPDIR/$cpu") 3>&- &
        pids+=($!)
    done
    for cpu in "${MODELLED_CPUS[@]}"; do
        status=0
        wait "${pids[0]}" || status=$?
        pids=("${pids[@]:1}")
        [ $status = "$([[ $cpu =~ ^(n1|ampereone)$ ]] && echo 3 || echo 0)" ] && continue
        grep -v ' pass$' "$BATS_TEST_TMPDIR/$cpu"
        failed=1
    done
    ((!failed))
}

@test "it fails where 8_FLOPS has the unit mask 0x18, as in Intel's own list" {
    wrong_arch icx 'GenuineIntel 0x6 0x6a' avx512_dp flops 'A + 2 * B + 4 * C + 8 * D + 16 * E' \
        'A = core event=0xc7 umask=0x03' 'B = core event=0xc7 umask=0x04' \
        'C = core event=0xc7 umask=0x18' 'D = core event=0xc7 umask=0x18' \
        'E = core event=0xc7 umask=0x80'
}

@test "it fails where Graviton3's vector length is used on Graviton4" {
    wrong_arch v2 'arm 0x41 0xd4f' sve_dp flops '2 * SCALE + FIXED' \
        'SCALE = core event=0x80c0' 'FIXED = core event=0x80c1'
}

@test "it fails where an AMD unit mask leaves out the multiply-adds" {
    wrong_arch zen4 'AuthenticAMD 0x19 0x11' avx_dp flops OPS 'OPS = core event=0x03 umask=0x07 pair'
}

@test "it fails where only one of Granite Rapids' two sub-channels is counted" {
    wrong_arch gnr 'GenuineIntel 0x6 0xad' load mem_read_bytes '64 * HALF' \
        'HALF = imc event=0x05 umask=0xcf'
}

@test "it fails where Skylake's memory event is used on Ice Lake, and reads 0" {
    wrong_arch icx 'GenuineIntel 0x6 0x6a' copy mem_write_bytes '64 * OLD' \
        'OLD = imc event=0x04 umask=0x0c'
}
