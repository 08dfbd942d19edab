#!/usr/bin/env bats
# doc/install.md, step by step, on a fresh root with systemd and Debian's own Slurm services.
# shellcheck disable=SC2016 # for the root's shell
load ../../lib
load ../root

setup_file() {
    ((EUID == 0)) || return 0
    packages_build
}

setup() {
    need_root
}

teardown() {
    root_teardown
}

the_manual_measures_a_job() {
    wait_until booted 'sinfo -h -o %T | grep -qx idle'
    booted "$(doc_commands install 'Turn it on')"
    run -0 booted "$(doc_commands install 'Measure a job')"
    [[ $output == *first* ]]
    the_first_job_is_there
}

the_first_job_is_there() {
    wait_until booted 'jobmeter acct --json' >/dev/null
    holds "$(booted 'jobmeter acct --json')" '.jobs[0] | .name == "first" and .state == "COMPLETED" and
        .quantities.cpu_time.quality == "measured" and .quantities.cpu_time.value > 0.2'
}

the_portal_shows_the_first_job() {
    # shellcheck disable=SC2016 # Markdown's backquotes
    sed -n '/^```ini/,/^```$/{/^```/!p}' "$TOP/doc/portal.md" >>"$ROOT/etc/jobmeter/jobmeter.conf"
    booted "$(doc_commands portal 'For the whole site')"
    wait_until booted "runuser -u www-data -- curl -s --unix-socket /run/jobmeter-web/socket \
        -H 'X-Remote-User: root' http://hpc.example.org/job/1 | grep -q '<h1.*first'"
}

@test "the packages measure a job, and an upgrade and a purge keep the database" {
    slurm_machine
    # The booted root has no network, so what apt needs is fetched first.
    in_root 'apt-get -qq update; cd /srv; apt-get -qq install -y --download-only ./*.deb'
    root_boot
    booted "cd /srv; $(doc_commands install 'Install the packages')"
    run ! booted 'systemctl is-active jobmeterd jobmeter-server'
    run -0 booted 'systemd-analyze verify --man=no jobmeterd{,-wait}.service jobmeter-{server,web}.service jobmeter-digest.timer'
    [ -z "$output" ]
    the_manual_measures_a_job
    booted 'systemctl reload jobmeterd jobmeter-server; jobmeter db check'
    the_portal_shows_the_first_job

    before=$(booted 'systemctl show -P MainPID jobmeter-server')
    booted 'dpkg -i /srv/*.deb; systemctl is-active jobmeterd; systemctl is-active jobmeter-server'
    [ "$(booted 'systemctl show -P MainPID jobmeter-server')" != "$before" ]
    the_first_job_is_there

    booted 'systemctl enable --now jobmeter-digest.timer'
    booted "$(doc_commands install Remove)"
    run ! booted 'systemctl is-active jobmeterd jobmeter-server jobmeter-web jobmeter-digest.timer'
    [ -z "$(booted "dpkg-query -W 'jobmeter*' 'libcounters*' 2>/dev/null || true")" ]
    [ -z "$(booted 'srun true 2>&1')" ]
    run -0 jobmeter acct -nPX -o jobname --db "$ROOT/var/lib/jobmeter/jobmeter.db"
    [ "$output" = first ]
}

@test "systemctl start fails if a daemon does, and slurmd does not wait for an agent that hangs" {
    slurm_machine
    in_root 'apt-get -qq update; cd /srv; apt-get -qq install -y --download-only ./*.deb'
    root_boot
    booted "cd /srv; $(doc_commands install 'Install the packages')"
    settings=$ROOT/etc/jobmeter/conf.d/site.conf
    printf '[agent]\nno_such_key = 1\n' >"$settings"
    run ! booted 'systemctl start jobmeterd'
    run ! booted 'systemctl start jobmeter-server'
    printf '[server]\ntls_certificate = /etc/hosts\ntls_key = /etc/shadow\n' >"$settings"
    run ! booted 'systemctl restart jobmeter-server'

    echo '[node gpu*]' >"$settings"
    booted 'systemctl reset-failed; systemctl restart jobmeterd jobmeter-server; jobmeter acct
        systemctl reload jobmeterd jobmeter-server; journalctl -u jobmeterd | grep -q "warning: .*gpu"
        [ $(ps -o ni= -p $(systemctl show -P MainPID jobmeterd)) = -10 ]'

    # Both start at once, as at boot.
    booted 'systemctl stop jobmeterd slurmd; systemctl start jobmeterd slurmd
        (($(systemctl show -P ActiveEnterTimestampMonotonic jobmeterd) <
            $(systemctl show -P InactiveExitTimestampMonotonic slurmd)))'
    # The agent blocks as it opens a pipe that nobody writes to.
    rm "$settings"
    mkfifo "$settings"
    booted 'systemctl stop jobmeterd slurmd; systemctl start --no-block jobmeterd slurmd'
    wait_until booted 'systemctl -q is-active slurmd'
    [ "$(booted 'systemctl show -P ActiveState jobmeterd')" = activating ]

    booted 'systemctl stop jobmeterd; rm /etc/jobmeter/conf.d/site.conf; systemctl start jobmeterd
        echo optional jobmeter.so >/etc/slurm/plugstack.conf; srun --help | grep -e --jobmeter'
}

@test "make install from the tarball measures a job" {
    slurm_machine
    in_root 'cd /srv; tar -xf jobmeter-*.tar.gz; jobmeter-*/scripts/deps build'
    root_boot
    booted "cd /srv/jobmeter-*/; $(doc_commands install 'Or install from the tarball')"
    the_manual_measures_a_job
    booted 'cd /srv/jobmeter-*/; make install; systemctl restart jobmeter-server jobmeterd'
    the_first_job_is_there
    booted 'cd /srv/jobmeter-*/; systemctl disable --now jobmeter-server jobmeterd; make uninstall'
    run -0 jobmeter acct -nPX -o jobname --db "$ROOT/var/lib/jobmeter/jobmeter.db"
    [ "$output" = first ]
}

@test "a node that has only the node's packages checks itself, within the unit's limits" {
    slurm_machine
    in_root 'apt-get -qq update; cd /srv; rm jobmeter-server*.deb; apt-get -qq install -y --download-only ./*.deb'
    root_boot
    booted 'cd /srv; apt-get -qq install -y ./*.deb; mkdir -p /etc/jobmeter/archs'
    # Nanoseconds pass for instructions and FLOP here, so both must fail, with or without a PMU.
    printf '%s\n' '[cpu]' 'title = clocks' "match = $(jobmeter topology --json | jq -r .identity)" \
        '[pmu core]' 'sysfs = software' 'counters = 8' '[events]' 'CLOCK = core config=1' \
        '[quantities]' 'instructions = CLOCK / 1000' 'flops = CLOCK / 1000' >"$ROOT/etc/jobmeter/archs/clocks.ini"
    # The check waits for idle CPUs, so the agent is shown CPU times that stand still.
    cat /proc/stat >"$ROOT/srv/stat"
    mkdir "$ROOT/etc/systemd/system/jobmeterd.service.d"
    printf '%s\n' '[Service]' 'BindReadOnlyPaths=/srv/stat:/proc/stat' >"$ROOT/etc/systemd/system/jobmeterd.service.d/idle.conf"
    booted 'systemctl daemon-reload; systemctl start jobmeterd'
    wait_until -300 grep -qs '"failed",' "$ROOT/var/lib/jobmeterd/self-check.json"
    holds "$(<"$ROOT/var/lib/jobmeterd/self-check.json")" '.failed | has("instructions") and has("flops")'
}

@test "lintian finds no error" {
    lintian --allow-root --fail-on error "$PACKAGES"/*.changes
}

@test "rpmbuild builds the spec, with or without the server, and no program has a RUNPATH" {
    run -0 "$TOP/scripts/package" rpm --without server
    [[ $output == *jobmeter-node-* && $output != *jobmeter-server-* ]]
    run -0 "$TOP/scripts/package" rpm
    run -0 rpm -qp --requires "$PACKAGES"/jobmeter-energy-plugin-[0-9]*.rpm
    [[ $output == *" = $(slurmd -V | cut -d ' ' -f 2)"* ]]
    [ "$(rpm -qpl "$PACKAGES"/jobmeter-server-[0-9]*.rpm | grep -cE '/jobmeter-digest\.(service|timer)$')" = 2 ]
    cd "$BATS_TEST_TMPDIR"
    for package in "$PACKAGES"/*.rpm; do rpm2cpio "$package" | cpio --quiet -id; done
    run -0 find usr/{bin,sbin,libexec,lib64} -type f -perm -u+x -exec objdump -p {} +
    [[ $output == *libcounters.so* && $output != *RUNPATH* && $output != *RPATH* ]]
}

@test "make distcheck passes" {
    "$TOP/scripts/build" distcheck
}
