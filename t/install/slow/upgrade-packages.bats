#!/usr/bin/env bats
# On a fresh root with systemd, the packages of release 0.1.0 are upgraded by the changelog's steps.
# shellcheck disable=SC2016 # for the root's shell, and Markdown's quotes
load ../../lib
load ../root
load ../release

setup_file() {
    ((EUID == 0)) || return 0
    release_unpack
    if ! compgen -G "$OLD/build/packages/*.deb" >/dev/null; then
        JOBMETER_BUILD=$OLD/build CONFIGURE_FLAGS='' "$OLD/scripts/package" deb
    fi
    packages_build
}

setup() {
    need_root
}

teardown() {
    root_teardown
}

# by_the_changelog COMMAND: run a command that one of the steps gives.
by_the_changelog() {
    sed -n '/^### To upgrade/,/^##/p' "$TOP/CHANGELOG.md" | tr -s '\n ' ' ' | grep -qF "\`$1\`"
    booted "cd /srv; $1"
}

# The site has changed a setting, as any with several hosts must, and has chosen the server's uid.
install_the_release() {
    slurm_machine linux-perf
    mkdir -p "$ROOT"/{srv/old,etc/sysusers.d}
    echo 'u jobmeter 831' >"$ROOT/etc/sysusers.d/jobmeter.conf"
    cp "$OLD"/build/packages/*.deb "$ROOT/srv/old"
    echo MinJobAge=30 >>"$ROOT/etc/slurm/slurm.conf"
    # The booted root has no network, so what apt needs is fetched first.
    in_root 'apt-get -qq update; for folder in /srv/old /srv; do apt-get -qq install -y --download-only $folder/*.deb; done'
    root_boot
    booted "cd /srv/old; $(TOP=$OLD doc_commands install 'Install the packages')"
    printf '%s\n' '[agent]' 'sample_interval = 1' 'report_interval = 2' >>"$ROOT/etc/jobmeter/jobmeter.conf"
    wait_until booted 'sinfo -h -o %T | grep -qx idle'
    booted "$(TOP=$OLD doc_commands install 'Turn it on')"
    printf '%s\n' '#!/bin/sh' 'head -c 100M /dev/zero | sha256sum' | tee "$ROOT/srv/job.sh" >"$ROOT/usr/bin/solver"
    chmod +x "$ROOT/usr/bin/solver"
}

job() {
    booted "jobmeter acct --json -j $1" | jq '.jobs[0]'
}

# is_complete JOB [STEPS]
is_complete() {
    holds "$(job "$1")" '.state == "COMPLETED" and (.steps | length == '"${2:-2}"') and
        .quantities.cpu_time.quality == "measured"' 2>/dev/null
}

queue_is_empty() {
    [ -z "$(booted 'squeue -h')" ]
}

# run_job SBATCH-ARGUMENTS: print the id of a job of two steps, once it has ended.
run_job() {
    booted "cd /srv; sbatch --parsable $1 --wrap 'srun solver'"
    wait_until -300 queue_is_empty
}

records_wait() {
    [[ $(booted 'jobmeter doctor agent') == *"waiting: "[1-9]* ]]
}

# The commands of the release's recipes, in blocks or in the text. The modelled nodes of
# t/show/slow/recipes.bats show that what they print is right.
old_recipes() {
    {
        sed -n '/^```sh/,/^```$/{/```/!p}' "$OLD/doc/recipes.md"
        grep -o '`jobmeter [^`]*`' "$OLD/doc/recipes.md" | tr -d '`'
    } | awk '!seen[$0]++' | sed 's/1234/1/g; s/1235/2/; s/-w n1/-w head/'
}

# follow_recipes FOLDER: a line for each, with its exit status and whether it gave any output.
follow_recipes() {
    local command status
    booted "mkdir $1; cp /srv/job.sh /usr/bin/solver $1"
    old_recipes | while read -r command; do
        status=0
        booted "cd $1; ${command% > *}" >"$BATS_TEST_TMPDIR/said" 2>&1 || status=$?
        echo "$status $([ -s "$BATS_TEST_TMPDIR/said" ] && echo output || echo silent) $command"
        { echo "\$ $command" && head -n 12 "$BATS_TEST_TMPDIR/said"; } >&2
    done
    wait_until -300 queue_is_empty
}

# series_names [CURL-OPTIONS]
series_names() {
    booted "curl -s ${1:-} http://localhost:6831/metrics" | grep -o '^jobmeter_\w*' | sort -u
}

@test "nothing is lost of a running job or of an outbox, and the old recipes still work" {
    install_the_release
    [ "$(run_job '-J first')" = 1 ]
    [ "$(run_job '-J second')" = 2 ]
    wait_until is_complete 1
    wait_until is_complete 2
    recipes=$(follow_recipes /srv/before)
    (($(grep -c '^0 output' <<<"$recipes") >= 25))
    # Two report a finding by their status: a plugin to rebuild, and a machine without counters.
    run ! grep -vE '^0 |--slurm-version|jobmeter verify' <<<"$recipes"
    # A job that Slurm still lists is not history yet: the new server sums it by its own rules.
    wait_until -300 booted '[ -z "$(squeue -h -t all -n first)" ]'
    first=$(job 1) series=$(series_names)
    [[ $series == *jobmeter_node_up* ]]
    cp "$ROOT/etc/jobmeter/jobmeter.conf" "$BATS_TEST_TMPDIR"

    # The agent loses its server until it next reads the site's file, which the upgrade has it do.
    booted 'printf "[cluster]\nserver = localhost:6832\n" >>/etc/jobmeter/jobmeter.conf; systemctl restart jobmeterd'
    waiting=$(run_job '-J waiting')
    cp "$BATS_TEST_TMPDIR/jobmeter.conf" "$ROOT/etc/jobmeter"
    running=$(booted "cd /srv; sbatch --parsable -J running --wrap \
        'srun /usr/bin/bash -c \"solver; touch half; until [ -e upgraded ]; do sleep 0.5; done; solver; times >times\"
        srun solver'")
    wait_until -300 test -e "$ROOT/srv/half"
    wait_until records_wait
    run ! is_complete "$waiting"

    by_the_changelog 'jobmeter db backup before-upgrade.db'
    booted "cd /srv; $(doc_commands install Upgrade)"
    by_the_changelog 'jobmeterd -t'
    by_the_changelog 'jobmeter-server -t'
    booted 'id jobmeter-web'
    booted 'systemctl is-active jobmeterd; systemctl is-active jobmeter-server; systemctl is-enabled jobmeterd'
    run ! booted 'systemctl is-enabled jobmeter-upkeep.timer jobmeter-digest.timer'
    cmp "$BATS_TEST_TMPDIR/jobmeter.conf" "$ROOT/etc/jobmeter/jobmeter.conf"
    wait_until is_complete "$waiting"
    touch "$ROOT/srv/upgraded"
    wait_until -300 queue_is_empty
    wait_until is_complete "$running" 3

    used=$(tr ms '  ' <"$ROOT/srv/times" | awk '{ sum += 60 * ($1 + $3) + $2 + $4 } END { print sum }')
    holds "$(job "$running")" ".name == \"running\" and (step(\"0\").quantities.cpu_time.value | near($used; 0.05; 0.05))"
    holds "$(job "$waiting")" '.name == "waiting" and .quantities.cpu_time.value > 0.05'
    values_stay "$first" "$(job 1)"
    values_stay "$first" "$(booted 'jobmeter acct --json -j 1 --db /srv/before-upgrade.db' | jq '.jobs[0]')"
    booted 'jobmeter db check; jobmeter doctor agent server; sinfo -h -o %T | grep -qx idle'

    diff <(echo "$recipes") <(follow_recipes /srv/after)
    [ -z "$(comm -23 <(echo "$series") <(series_names '-H "Authorization: Bearer $(cat /var/lib/jobmeter/metrics.token)"'))" ]

    booted "$(doc_commands upkeep 'Every night'); systemctl start jobmeter-upkeep.service"
    booted 'jobmeter db check --db /var/lib/jobmeter-backups/jobmeter-*.db'
    booted "cd /srv/after; $(doc_commands upkeep Restoring)"
    wait_until is_complete "$running" 3
}
