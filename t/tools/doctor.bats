#!/usr/bin/env bats
# jobmeter doctor, on hardware and on Slurm's files. doctor-cluster.bats has the daemons.
# shellcheck disable=SC2030,SC2031 # each test has its own output
load ../lib
load node
load findings

setup() {
    use_own_config
    export SLURM_CONF=$PWD/slurm.conf
    PLUGINS=$BUILD/stage/lib/jobmeter
    RELEASE=$(slurmd -V | cut -d ' ' -f 2)
    printf '%s\n' ClusterName=c SlurmctldHost=localhost 'Include more.conf' \
        "PluginDir=$PLUGINS:$(dirname /usr/lib/*/slurm*/auth_munge.so)" >slurm.conf
    printf '%s\n' TaskPlugin=task/cgroup JobAcctGatherType=jobacct_gather/linux PrologFlags=Contain \
        AcctGatherEnergyType=acct_gather_energy/jobmeter >more.conf
    echo ConstrainCores=yes >cgroup.conf
    mkdir plugstack.conf.d
    echo "include $PWD/plugstack.conf.d/*.conf" >plugstack.conf
    echo "optional $PLUGINS/jobmeter.so socket=$PWD/agent.sock" >plugstack.conf.d/jobmeter.conf
}

@test "each quantity has its source, or its cause" {
    model zen4
    run -0 on_model jobmeter doctor hardware --json
    found ok mem_read_bytes "perf_event, umc"
    found ok energy_package perf_event
    found note energy_dram .
}

@test "a person is told a cause once, with its quantities" {
    model zen4,no-perf
    run -0 on_model jobmeter doctor hardware
    [ "$(grep -c 'offers no hardware counters' <<<"$output")" = 1 ]
    grep -E 'warning instructions, cycles, .*flops' <<<"$output"
}

@test "a meter that opens and stands still is found out" {
    model icx,dead-energy
    run -0 on_model jobmeter doctor hardware --json
    found warning energy_package "does not move"
    found ok mem_bytes .
}

@test "a lack of rights comes with its fix" {
    model icx,unprivileged
    run -0 on_model jobmeter doctor hardware --json
    found warning mem_bytes 'perf_event_paranoid|root'
}

@test "lockdown is named when MSR writes are asked for" {
    model zen2,no-perf,lockdown
    run -0 on_model jobmeter doctor hardware --msr-writes --json
    found warning flops lockdown
    found ok energy_package .
}

@test "a broken site file and an unknown default group are faults" {
    echo 'not a key' >site/groups/broken.ini
    printf '[jobs]\ngroup = nope\n' >>"$JOBMETER_CONF"
    run -1 jobmeter doctor hardware --json
    found fault "site files" broken.ini:1
    found fault group nope
}

@test "a capture replays elsewhere with the same findings, and does not name the host" {
    local cpu
    printf '[counters]\nbackends = perf_event,powercap,hwmon\n' >>"$JOBMETER_CONF"
    for cpu in spr,generic-names,no-power-pmu zen4,old-kernel grace a64fx,holes; do
        model $cpu
        on_model jobmeter doctor --capture a:b.tar.gz
        diff <(on_model jobmeter doctor hardware) <(jobmeter doctor --replay a:b.tar.gz)
    done
    jobmeter doctor --capture here.tar.gz
    tar -xzOf here.tar.gz ./findings.txt | grep cpu_time
    tar -xzOf here.tar.gz ./topology.xml >topology.xml
    run -1 grep -e HostName -e DMI topology.xml
}

@test "what is not a capture is refused, and leaves nothing behind" {
    mkdir tmp
    export TMPDIR=$PWD/tmp
    ln -s "$PWD/slurm.conf" topology.xml
    tar -czf link.tar.gz topology.xml
    run -1 jobmeter doctor --replay link.tar.gz
    one_line_with "more than files and folders"
    truncate -s 65M large
    tar -cSzf large.tar.gz large
    run -1 jobmeter doctor --replay large.tar.gz
    one_line_with "over 64 MiB"
    tar -czf other.tar.gz slurm.conf
    run -1 jobmeter doctor --replay other.tar.gz
    one_line_with "no topology.xml"
    run -1 jobmeter doctor --replay slurm.conf
    one_line_with "tar failed"
    rmdir tmp
}

@test "a right Slurm configuration has nothing to mend" {
    run -0 jobmeter doctor slurm --json
    holds "$output" 'all(.findings[]; .severity == "ok")'
    found ok plugin "built for Slurm $RELEASE"
    found ok "energy plugin" "built for Slurm $RELEASE"
}

@test "a bug-fix release breaks only the energy plugin, and a major one both" {
    run -1 jobmeter doctor slurm --json --slurm-version "${RELEASE%.*}.99"
    found ok plugin .
    found fault "energy plugin" "slurmctld and slurmd will not start.*--enable-energy-plugin"
    run -1 jobmeter doctor slurm --json --slurm-version 99.05.1
    found fault plugin "built for Slurm $RELEASE; with 99.05.1"
    run -2 jobmeter doctor --slurm-version 24.11
}

@test "each setting that makes sacct's energy wrong is a fault" {
    printf '%s\n' PrologFlags=Alloc JobAcctGatherType=jobacct_gather/none \
        AcctGatherEnergyType=acct_gather_energy/rapl,acct_gather_energy/jobmeter >more.conf
    run -1 jobmeter doctor slurm --json
    found fault "energy plugin" PrologFlags=Alloc,Contain
    found fault "energy plugin" JobAcctGatherType=
    found fault "energy plugin" "counts twice"
    found warning binding TaskPlugin=
}

@test "a plugin that is missing, required, doubled or calls another socket is found" {
    echo "required $PLUGINS/jobmeter.so" >>plugstack.conf
    run -1 jobmeter doctor slurm --json -N n1
    found warning plugstack "begin its line with 'optional'"
    found fault plugstack "2 times"
    found fault plugstack "calls /run/jobmeter/agent.sock, but"
    echo "optional $PWD/jobmeter.so" >plugstack.conf
    head -c 3000 "$PLUGINS/jobmeter.so" >jobmeter.so
    run -1 jobmeter doctor slurm --json
    found fault plugin "not a Slurm plugin"
    echo "# optional jobmeter.so" >plugstack.conf
    run -1 jobmeter doctor slurm --json
    found fault plugstack "add this line to that file: optional /.*/jobmeter.so"
}

@test "a slurm.conf that includes itself is refused" {
    echo 'Include slurm.conf' >>more.conf
    run -1 jobmeter doctor slurm --json
    found fault slurm.conf "without end"
}

# scontrol_agrees REFUSES|ACCEPTS: doctor and the installed Slurm both say so of slurm.conf.
scontrol_agrees() {
    local output
    output=$(jobmeter doctor slurm --json --slurm-version "$RELEASE") || true
    if [ "$1" = ACCEPTS ]; then
        holds "$output" 'all(.findings[]; .topic != "slurm.conf")'
        scontrol --version
    else
        found fault slurm.conf "slurm.conf:5: "
        if scontrol --version; then return 1; fi
    fi
}

@test "a line of slurm.conf is refused if Slurm refuses it, and only then" {
    local line
    cp slurm.conf good.conf
    touch c.conf
    for line in 'INCLUDE %c.conf # why' $'include\tc.conf\r' $'MaxJobCount=\\ # why\n99' \
        'MailProg=/bin/a\#b' ' MaxJobCount = 99'; do
        printf '%s\n' "$line" | cat good.conf - >slurm.conf
        scontrol_agrees ACCEPTS
    done
    for line in ' Include c.conf' 'Include c.conf c.conf' 'MaxJobCount=' 'MaxJobCount 99'; do
        printf '%s\n' "$line" | cat good.conf - >slurm.conf
        scontrol_agrees REFUSES
    done
}

@test "an included file that is absent, a wildcard and a key that Slurm does not know are faults" {
    echo 'Include absent.conf' >more.conf
    run -1 jobmeter doctor slurm --json
    found fault slurm.conf "more.conf:1: cannot read /.*/absent.conf"
    echo 'Include *.cfg' >more.conf
    run -1 jobmeter doctor slurm --json
    found fault slurm.conf "more.conf:1: Include takes no wildcard"
    echo NoSuchKey=1 >more.conf
    run -1 jobmeter doctor slurm --json
    found fault slurm.conf "Slurm refuses.*NoSuchKey"
}

@test "a nested include lies beside its own file before Slurm 23.02, and beside slurm.conf since" {
    mkdir sub
    mv more.conf sub/inner.conf
    echo 'Include sub/outer.conf' >more.conf
    echo 'Include inner.conf' >sub/outer.conf
    run jobmeter doctor slurm --json --slurm-version 22.05.11
    found ok binding confined
    run -1 jobmeter doctor slurm --json --slurm-version 23.02.0
    found fault slurm.conf "outer.conf:1: cannot read $PWD/inner.conf"
    echo TaskPlugin=task/affinity >inner.conf
    run jobmeter doctor slurm --json --slurm-version 23.02.0
    found note binding "not confined"
}

@test "GLOB_SILENCE lets cgroup.conf have a wildcard from Slurm 25.05.4 on" {
    echo DebugFlags=GLOB_SILENCE >>slurm.conf
    echo 'Include cgroup.d/*' >>cgroup.conf
    run -1 jobmeter doctor slurm --json --slurm-version 25.05.3
    found fault cgroup.conf "cgroup.conf:2: Include takes no wildcard"
    run jobmeter doctor slurm --json --slurm-version 25.05.4
    holds "$output" 'all(.findings[]; .topic != "cgroup.conf")'
}

@test "plugstack.conf has its own rules" {
    printf '  include plugstack.conf.d/*.conf\ninclude none/*\n' >plugstack.conf
    run -0 jobmeter doctor slurm
    echo 'Include plugstack.conf.d/*.conf' >plugstack.conf
    run -1 jobmeter doctor slurm --json
    found fault plugstack "plugstack.conf:1: Slurm skips"
    found fault plugstack "does not load"
    printf 'optional %s\r\n' "$PLUGINS/jobmeter.so" >plugstack.conf
    run -1 jobmeter doctor slurm --json
    found fault plugstack "ends in CR"
    echo PlugStackConfig=plugstack.conf >>slurm.conf
    run -1 jobmeter doctor slurm --json
    found fault plugstack "give the whole path"
}

# stand_in COMMAND SCRIPT
stand_in() {
    mkdir -p bin
    printf '#!/bin/sh\n%s\n' "$2" >"bin/$1"
    chmod +x "bin/$1"
    PATH=$PWD/bin:$PATH
}

@test "where slurm.conf is in no usual place, Slurm is asked for it" {
    [[ ! -e /etc/slurm/slurm.conf && ! -e /run/slurm/conf/slurm.conf ]] || skip "this host has one"
    unset SLURM_CONF
    stand_in scontrol "cat $PWD/listing"
    printf '%s\n' "slurm $RELEASE" "SLURM_CONF = $PWD/slurm.conf" >listing
    run -0 jobmeter doctor slurm --json
    found ok release "$PWD/slurm.conf"
    found ok plugin jobmeter.so
    printf '%s\n' "slurm $RELEASE" 'AcctGatherEnergyType = (null)' 'SLURM_CONF = /elsewhere/slurm.conf' \
        'TaskPlugin = task/cgroup' 'Cgroup Support Configuration:' 'ConstrainCores = yes' >listing
    run -0 jobmeter doctor slurm --json
    found ok release "by the controller"
    found ok binding confined
    found note plugstack "from the controller"
}

@test "a site whose Slurm has no MUNGE is told what to do" {
    echo AuthType=auth/slurm >>slurm.conf
    printf '[cluster]\nmunge_socket = %s\n' "$PWD/no-munge" >>"$JOBMETER_CONF"
    run -1 jobmeter doctor slurm --json --slurm-version "$RELEASE"
    found fault munge "auth/slurm.*run munged, with one shared key"
}

@test "sections are held against Slurm's nodes and partitions, also those made while it runs" {
    printf '%s\n' 'NodeName=fat[01-04]' 'PartitionName=debug Nodes=ALL' >>more.conf
    # shellcheck disable=SC2016 # the stand-in's arguments
    stand_in sinfo 'case $* in *%N*) echo "fat[01-04],cloud[1-2]" ;; *) printf "debug\nlate\n" ;; esac'
    printf '[%s]\n' 'node fat[01-02],cloud2' 'partition debug,late' >>"$JOBMETER_CONF"
    run -0 jobmeter doctor slurm --json
    found ok jobmeter.conf .
    printf '[%s]\n' 'node fat[03-07]' 'partition gone' >>"$JOBMETER_CONF"
    run -0 jobmeter doctor slurm --json
    found warning jobmeter.conf "conf:8: Slurm has no node .fat05., nor 2 more"
    found warning jobmeter.conf "conf:9: Slurm has no partition .gone."
    printf '[%s]\n' 'node FAT02' 'partition Debug' >>"$JOBMETER_CONF"
    run -1 jobmeter doctor slurm --json
    found fault jobmeter.conf "conf:10: .*FAT02.*fat02"
    found fault jobmeter.conf "conf:11: .*Debug.*debug"
}

@test "the site's rules are read as a report reads them" {
    printf '[reports]\nrules = %s\n' "$PWD/rules" >>"$JOBMETER_CONF"
    jobmeter show --print-rules >rules
    run -0 jobmeter doctor slurm --json
    found ok jobmeter.conf .
    printf '[small]\nwhen = cores <\n' >rules
    run -1 jobmeter doctor slurm --json
    found fault rules "rules:2: "
}

@test "a missing agent is a fault on a compute node only" {
    run -0 jobmeter doctor agent
    echo "NodeName=c1 NodeHostname=$(hostname -s)" >>slurm.conf
    run -1 jobmeter doctor agent --json
    found fault jobmeterd "systemctl enable --now jobmeterd"
}
