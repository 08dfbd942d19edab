#!/usr/bin/env bats
# Settings that mean nothing, conf.d, and what the daemons tell systemd.
load ../lib
load ../tools/node

setup() {
    use_own_config
    export SLURM_CONF=$PWD/slurm.conf CLUSTER=$PWD
    mkdir log daemons
    printf '%s\n' ClusterName=c 'Include nodes.conf' 'PartitionName=debug Nodes=ALL' >slurm.conf
    printf '%s\n' 'NodeName=fat[01-04]' 'NodeName=cn1 NodeHostname=rack7-3' >nodes.conf
    PORT=$(free_ports 1)
    printf '%s\n' "${JOBMETER_LINES[@]}" '[cluster]' "server_user = $(id -un)" "munge_socket = $PWD/no-munge" \
        "server = 127.0.0.1:$PORT" '[server]' "listen = 127.0.0.1:$PORT" "database = $PWD/state/db" >>"$JOBMETER_CONF"
    mkdir conf.d
}

teardown() {
    daemon_kill agent
    daemon_kill server
    daemon_kill portal
    daemon_kill systemd
}

# named LINES PATTERN: with these lines, both daemons' -t fail and say so, and -t -w only warns.
named() {
    local daemon
    printf '%b\n' "$1" >conf.d/site.conf
    for daemon in jobmeterd jobmeter-server; do
        run -1 "$daemon" -t
        grep -E -- "$2" <<<"$output"
    done
    run -0 jobmeter-server -t -w
    grep -E -- "warning: .*$2" <<<"$output"
}

@test "right settings pass in silence" {
    touch rules
    printf '%s\n' '[node fat[01-02],cn1,made-later]' '[partition debug,short]' 'measure = no' \
        '[agent]' 'sample_interval = 30' \
        '[reports]' "rules = $PWD/rules" '[server]' "admin_group = $(id -gn), 4242" >conf.d/site.conf
    run -0 jobmeterd -t
    [ -z "$output" ]
    run -0 jobmeter-server -t
    [ -z "$output" ]
}

@test "a section for no node or partition is named, with its line" {
    named '\n[node gpu*]' 'site.conf:2: no node is named "gpu\*".*wildcards'
    named '[node ALL]' 'no node is named "ALL"; put what holds for all'
    named '[node FAT[02-04]]' '"FAT02", but one is named "fat02"'
    [ "${#lines[@]}" = 1 ]
    named '[node fat02.example.org]' '"fat02.example.org", but one is named "fat02"'
    named '[node rack7-3]' 'the host of the node "cn1"'
    named '[partition Debug]' '"Debug", but one is named "debug"'
    named '[partition debug*]' 'only marks the default partition'
}

@test "without slurm.conf, a node still knows its own name" {
    rm slurm.conf
    echo '[node FAT02.example.org]' >conf.d/site.conf
    run -1 jobmeterd -t -N fat02
    [[ $output == *'one is named "fat02"'* ]]
    jobmeterd -t -N fat03
}

@test "a value or a file that can serve no purpose is named" {
    named '[agent]\noutbox_size = 64' 'site.conf:2: outbox_size = 64 is ignored.*64M'
    named '[agent]\nsample_interval = 1min' 'site.conf:2: sample_interval = 1min is taken for 30 seconds'
    named '[reports]\npue = 0.2' 'pue = 0.2 is ignored'
    named '[cluster]\nserver = http://a:6831, http://b:6831' 'a cluster has one server'
    named '[cluster]\nserver = http://a:6831 http://b:6831' 'a cluster has one server'
    named '[cluster]\nserver = ftp://a' 'write it as HOST:PORT'
    named "[cluster]\ntls_ca = $PWD/slurm.conf" 'tls_ca has no effect'
    named '[reports]\nrules = /nonexistent' 'cannot read rules = /nonexistent: No such file'
    named "[reports]\nrules = $PWD" 'is not a file'
    named '[counters]\nsite_dir = /nonexistent' 'cannot read site_dir'
    named '[agent]\nstate_dir = state' 'give the whole path'
}

@test "the server's -t checks what only its host has" {
    printf '[server]\ndatabase = /nonexistent/db\n' >conf.d/site.conf
    run -1 jobmeter-server -t
    one_line_with "no folder for database"
    printf '[reports]\nmail_program = /nonexistent\n' >conf.d/site.conf
    run -1 jobmeter-server -t
    one_line_with "cannot run mail_program"
    printf '[server]\nadmin_group = %s,no-such-group\n' "$(id -gn)" >conf.d/site.conf
    run -1 jobmeter-server -t
    one_line_with 'names "no-such-group"'
    touch state/db
    printf '[cluster]\nserver_user = 4242\n' >conf.d/site.conf
    run -1 jobmeter-server -t
    one_line_with "chown 4242"
}

@test "a file in UTF-16 is told so" {
    printf '[jobs]\n' | iconv -t UTF-16 >conf.d/site.conf
    run -1 jobmeterd -t
    one_line_with "site.conf:1: the file is UTF-16"
}

@test "the files of conf.d are read in order, and each overrides those before" {
    printf '[jobs]\ngroup = first\n' >>"$JOBMETER_CONF"
    printf '[jobs]\ngroup = second\n' >conf.d/10-a.conf
    printf '[jobs]\ngroup = third\n' >conf.d/20-b.conf
    echo 'not read' | tee conf.d/{20-b.conf.rpmsave,.20-b.conf,README}
    run -1 jobmeterd -t
    one_line_with 'no group "third"'
    echo 'group = default' >conf.d/30-c.conf
    run -1 jobmeterd -t
    one_line_with '30-c.conf:1: group belongs under [jobs]'
}

@test "a conf.d that another user has made is not read" {
    need_root
    echo 'not read' >conf.d/site.conf
    chown nobody conf.d
    run -1 jobmeterd -t
    [[ $output == *"conf.d is ignored"* && $output != *site.conf* ]]
}

# Stands where systemd listens, and logs what it is told.
listen_as_systemd() {
    # shellcheck disable=SC2016 # Perl's variables
    daemon_define systemd perl -MIO::Socket::UNIX -e '
        $socket = IO::Socket::UNIX->new(Type => SOCK_DGRAM, Local => $ARGV[0]);
        $| = 1; print "$text\n" while $socket->recv($text, 99), 1' "$PWD/notify"
    daemon_start systemd
    wait_until test -S notify
    export NOTIFY_SOCKET=$PWD/notify
}

ready_count_is() {
    [ "$(grep -c '^READY=1$' log/systemd.log)" = "$1" ]
}

@test "a daemon only warns of such settings, and says that it is ready only if it could start" {
    listen_as_systemd
    printf '[agent]\nsocket = /dev/null/agent.sock\n[server]\ndatabase = /nonexistent/db\n' >conf.d/site.conf
    run -1 jobmeterd
    run -1 jobmeter-server
    printf '[node gpu*]\noutbox_size = 64\n' >conf.d/site.conf
    daemon_define agent jobmeterd
    daemon_define server env PATH="$PWD/no-slurm" "$(command -v jobmeter-server)"
    daemon_start agent
    daemon_await agent ready_count_is 1
    [ -S agent.sock ]
    daemon_start server
    daemon_await server ready_count_is 2
    port_listens "$PORT"
    [ "$(cat log/{agent,server}.log | grep -cE 'warning: .*site.conf:(1: no node|2: outbox_size)')" = 4 ]
}

@test "the site's portal says that it is ready only once it listens" {
    listen_as_systemd
    printf '%s\n' '[portal]' "proxy_user = $(id -un)" 'hosts = localhost' >conf.d/site.conf
    run -1 jobmeter web --socket /nonexistent/socket
    daemon_define portal jobmeter web --socket "$PWD/portal.sock"
    daemon_start portal
    daemon_await portal test -S portal.sock
    wait_until ready_count_is 1
}
