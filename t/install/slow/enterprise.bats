#!/usr/bin/env bats
# The compilers and libraries of RHEL, Rocky and Alma 8 and 9, from conda-forge. doc/el.md says
# where they differ from the distributions' own.
load ../../lib
load ../../web/lib

EL8=(gcc_impl_linux-64=8.5 sysroot_linux-64=2.28 sqlite=3.26 libevent=2.1.8 openssl=1.1.1 libsystemd0=249)
EL9=(gcc_impl_linux-64=11.4 sysroot_linux-64=2.34 sqlite=3.34 libevent=2.1.10 openssl=3.0 libsystemd0=252)
BOTH=(libhwloc=2.4.1 jansson=2.14 libsodium=1.0.18 munge=0.5.13)

setup() {
    command -v micromamba >/dev/null || skip "needs micromamba"
    [ "$(uname -m)" = x86_64 ] || skip "needs x86-64"
    HOST_BUILD=$BUILD
}

teardown() {
    cluster_stop
}

# toolchain NAME PACKAGE...: sets $TOOLS, and has the next build use it and nothing of this host's
# but inih and the headers of libpfm, Slurm and libsystemd, which conda-forge lacks.
toolchain() {
    TOOLS=$HOST_BUILD/$1/tools BUILD=$HOST_BUILD/$1/build
    [ -d "$TOOLS" ] || micromamba create -y -p "$TOOLS" --override-channels -c conda-forge "${@:2}" "${BOTH[@]}"
    ln -sf /usr/include/{ini.h,perfmon,slurm,systemd} "$TOOLS/include"
    ln -sf "$(pkg-config --variable=libdir inih)"/libinih.so* "$TOOLS/lib"
    ln -sf libsystemd.so.0 "$TOOLS/lib/libsystemd.so"
    printf 'Name: x\nDescription: x\nVersion: 1\nLibs: -linih\n' >"$TOOLS/lib/pkgconfig/inih.pc"
    sed s/inih/systemd/ "$TOOLS/lib/pkgconfig/inih.pc" >"$TOOLS/lib/pkgconfig/libsystemd.pc"
    export JOBMETER_BUILD=$BUILD CC=$TOOLS/bin/x86_64-conda-linux-gnu-gcc PKG_CONFIG_LIBDIR=$TOOLS/lib/pkgconfig \
        CPPFLAGS="-isystem $TOOLS/include" LDFLAGS="-L$TOOLS/lib -Wl,-rpath,$TOOLS/lib" \
        CFLAGS="${CFLAGS:--O2} -Werror=implicit-function-declaration" CONFIGURE_FLAGS=
}

# needs_glibc_up_to VERSION: nothing that was built asks for a later one.
needs_glibc_up_to() {
    local newest
    newest=$(find "$BUILD/stage" -type f -perm -u+x ! -name '*.la' -exec objdump -T {} + |
        grep -oP 'GLIBC_\K[0-9.]+' | sort -V | tail -n 1)
    [ "$newest" ]
    printf '%s\n' "$newest" "$1" | sort -CV
}

# uses_toolchain DAEMON
uses_toolchain() {
    grep -qF "$TOOLS/lib/libsqlite3" "/proc/$(daemon_pid "$1")/maps"
}

a_job_is_measured() {
    local id
    id=$(submit -J first --wrap 'srun sh -c "timeout 3 dd if=/dev/zero of=/dev/null bs=1M; true"')
    holds "$(job_json "$id")" '.name == "first" and .state == "COMPLETED" and .quantities.cpu_time.value > 0.05'
    jobmeter show "$id" | grep '^Verdict  *waiting in the kernel'
    jobmeter summary
    jobmeter run true
    portal_start
    page style.css >/dev/null
}

@test "on EL8's versions, the node's and the client's parts build, and measure a job for a newer server" {
    toolchain el8 "${EL8[@]}"
    rm -rf "$BUILD"
    run ! "$TOP/scripts/build"
    [[ $output == *"give --disable-server"* ]]
    CONFIGURE_FLAGS=--disable-server "$TOP/scripts/build"
    needs_glibc_up_to 2.28
    [ -z "$(find "$BUILD/stage" -name 'jobmeter-server*')" ]
    cp "$HOST_BUILD/stage/sbin/jobmeter-server" "$BUILD/stage/sbin"
    cluster_start --plugin-args timeout=5000
    uses_toolchain agent-n1
    a_job_is_measured
    run -1 jobmeter acct --db "$CLUSTER_DB"
    [[ $output == *"built without the server"* ]]
    LD_PRELOAD=$TOOLS/lib/libsqlite3.so "$HOST_BUILD/t/server/outbox.t"
}

@test "on EL9's versions, everything builds, and measures a job" {
    toolchain el9 "${EL9[@]}"
    rm -rf "$BUILD"
    "$TOP/scripts/build"
    needs_glibc_up_to 2.34
    cluster_start --plugin-args timeout=5000
    uses_toolchain agent-n1
    uses_toolchain server
    a_job_is_measured
    jobmeter db check
}
