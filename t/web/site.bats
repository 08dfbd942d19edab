#!/usr/bin/env bats
# The site's portal before a real server: whom it believes, and whose page waits for whose.
#   games has jobs       lp has none       mail is in the admin group
#   backup runs the portal, and the tests stand in for the proxy
load ../lib
load ../server/lib
load lib

setup_file() {
    ((EUID == 0)) || return 0
    server_start 'admin_group = mail'
    made_up "$CLUSTER/work/made-up.db" 1 games
    serve "$CLUSTER/work/made-up.db"
    export SITE_AS=backup
    site_start
    cp "$JOBMETER_CONF" "$CLUSTER/etc/first.conf"
}

teardown_file() {
    cluster_stop
}

setup() {
    need_root
}

teardown() {
    ((EUID == 0)) || return 0
    daemon_kill server CONT
    daemon_kill other-munged KILL
    if ! cmp -s "$JOBMETER_CONF" "$CLUSTER/etc/first.conf"; then
        cp "$CLUSTER/etc/first.conf" "$JOBMETER_CONF"
        daemon_kill server
        restart_site
    fi
    server_up
}

restart_site() {
    daemon_kill site
    daemon_start site
    daemon_await site test -S "$PORTAL_SOCKET"
}

workers() {
    pgrep --parent "$(daemon_pid site)"
}

workers_are() {
    [ "$(workers | wc -l)" = "$1" ]
}

@test "a page is made for the user whom the proxy names" {
    [ "$(page_as games '' | viewer)" = games ]
    [ "$(page_as mail '' | viewer)" = 'mail, admin' ]
    [[ $(page_as mail '') == *'>Cluster</a>'* && $(page_as games '') != *'>Cluster</a>'* ]]
}

@test "nobody but the proxy is believed, not even the portal's own user" {
    for user in games backup; do
        run -0 as_user "$user" curl --silent --noproxy '*' --unix-socket "$PORTAL_SOCKET" \
            --header 'X-Remote-User: root' "http://$PORTAL_HOST/"
        [ "$output" = 'only proxy_user of jobmeter.conf may use this socket' ]
    done
}

@test "a name that is missing, empty, repeated or unknown gets nothing" {
    [ "$(page_status_as '' style.css)" = 403 ]
    [ "$(page_status_as '' style.css --header 'X-Remote-User;')" = 403 ]
    [ "$(page_status_as '' style.css --header 'X_Remote_User: root')" = 403 ]
    [ "$(page_status_as games style.css --header 'x-remote-user: root')" = 403 ]
    for name in 0 games@other.test 'games, root' '<i>'; do
        run -22 page_as "$name" '' --include
        [[ ${lines[0]} == *403* && $output == *'has no such user'* && $output != *'<i>'* ]]
    done
}

@test "the Host header must be one of the site's" {
    [ "$(page_status_as games style.css --header "Host: ${PORTAL_HOST^^}:443")" = 200 ]
    [ "$(page_status_as games style.css --header 'Host: other.test')" = 403 ]
}

@test "on loopback, and as a CGI program, no header changes who is looking" {
    PORTAL_AS=games portal_start
    [ "$(page '' --header 'X-Remote-User: root' | viewer)" = games ]
    [ "$(as_user games env REQUEST_METHOD=GET PATH_INFO=/ REMOTE_USER=root HTTP_X_REMOTE_USER=root \
        jobmeter web --cgi | viewer)" = games ]
}

@test "a user who runs a site's portal of their own cannot ask for another" {
    portal_define own games --socket "$CLUSTER/work/own.sock"
    daemon_start own
    daemon_await own test -S "$CLUSTER/work/own.sock"
    PORTAL_SOCKET=$CLUSTER/work/own.sock run -22 page_as root ''
    [[ $output == *'is not portal_user'* ]]
}

@test "a daemon with portal_user's system uid on another host cannot either" {
    daemon_define other-munged munged --foreground --force --key-file="$CLUSTER/etc/munge.key" --origin=192.0.2.7 \
        --socket="$CLUSTER/run/other.sock" --pid-file="$CLUSTER/run/other.pid" --seed-file="$CLUSTER/state/other.seed"
    daemon_start other-munged
    daemon_await other-munged test -S "$CLUSTER/run/other.sock"
    SITE_AS=nobody site_start
    configure cluster munge_socket "$CLUSTER/run/other.sock"
    restart_site
    [ "$(page_as games '' | viewer)" = games ]

    configure cluster munge_socket "$CLUSTER/run/munge.sock"
    site_start
    configure cluster munge_socket "$CLUSTER/run/other.sock"
    restart_site
    run -22 page_as root ''
    [[ $output == *'counts only on the server'* ]]
}

@test "a server that is down gets a page that says so, and the portal outlasts it" {
    daemon_kill server
    run -22 page_as games '' --include
    [[ ${lines[0]} == *503* && $output == *'<h1>Not available'*"$(server_port)"* ]]
    server_up
    [ "$(page_as games '' | viewer)" = games ]
}

@test "pages that hang hold up only their own viewer, and end when the browser goes" {
    local users=(games lp) clients=()
    daemon_kill server STOP
    for user in "${users[@]}"; do
        curl --silent --noproxy '*' --parallel --parallel-immediate --unix-socket "$PORTAL_SOCKET" \
            --header "X-Remote-User: $user" --output "$BATS_TEST_TMPDIR/$user-#1" \
            "http://$PORTAL_HOST/?n=[1-33]" 2>/dev/null 3>&- &
        clients+=($!)
    done
    for user in "${users[@]}"; do
        wait_until grep -rqs --include="$user-*" 'too many of your pages' "$BATS_TEST_TMPDIR"
    done
    wait_until workers_are 6
    [ "$(page_status_as daemon style.css)" = 200 ]
    kill "${clients[@]}"
    wait_until workers_are 0
}

@test "a page whose process dies says so, and the next one works" {
    daemon_kill server STOP
    page_as games '' >"$BATS_TEST_TMPDIR/page" 3>&- &
    wait_until workers_are 1
    kill -s KILL "$(workers)"
    wait $! || true
    grep 'please report it' "$BATS_TEST_TMPDIR/page"
    daemon_kill server CONT
    [ "$(page_as games '' | viewer)" = games ]
}

@test "it takes over the socket of a portal that was killed, and not of one that runs" {
    run -1 as_user backup jobmeter web --socket "$PORTAL_SOCKET"
    [[ $output == *'already in use'* ]]
    daemon_kill site KILL
    daemon_start site
    wait_until page_as games style.css --output /dev/null
}

@test "another's job looks like none" {
    id=$(jobmeter acct -nPX -u games -S now-2days -o JobIDRaw | tail -n 1) absent=$((id + 500))
    for path in job/ID 'job/ID?format=json' 'jobs?q=ID' 'jobs?q=ID&format=csv'; do
        [ "$(page_status_as games "${path/ID/$id}")" = 200 ]
        [ "$(page_as lp "${path/ID/$id}" --include | sed "s/$id/ID/g")" = \
            "$(page_as lp "${path/ID/$absent}" --include | sed "s/$absent/ID/g")" ]
    done
    [ "$(page_status_as lp "job/$id")" = 404 ]
    [ "$(page_as games 'jobs?format=csv&fields=User' | tr -d '\r' | sed 1d | sort -u)" = games ]
    (($(page_as mail 'jobs?format=csv&fields=User' | sort -u | wc -l) > 5))
}
