# What the portal's tests and benchmarks share. Needs the functions of scripts/lib/cluster.bash.
# A portal is a daemon of the throw-away cluster, so cluster_stop ends it.

PORTAL_HOST=portal.test

# portal_start [OPTION...]: run "jobmeter web" on loopback, and set $PORTAL to its address. With
# --db FILE it needs no cluster. It runs as $PORTAL_AS, if that is set. It replaces an earlier one.
portal_start() {
    [ "${CLUSTER:-}" ] || { cluster_lay_out && : >"$JOBMETER_CONF"; } || return
    daemon_kill portal
    : >"$CLUSTER/log/portal.log"
    portal_define portal "${PORTAL_AS:-}" "$@"
    daemon_start portal
    daemon_await portal test -s "$CLUSTER/log/portal.log" || return
    read -r PORTAL <"$CLUSTER/log/portal.log"
    export PORTAL
}

# made_up FILE DAYS [USER]: write the history of a made-up cluster of 32 nodes, which ends now with
# jobs running. Some of them are that user's, or the caller's.
made_up() {
    "$BUILD/t/web/made_up" "$@"
}

# portal_define NAME USER OPTION...: an empty user is the caller.
portal_define() {
    local as=()
    if [ "$2" ]; then as=(setpriv --reuid "$2" --regid "$(id -g "$2")" --init-groups); fi
    daemon_define "$1" "${as[@]}" "$CLUSTER/bin/jobmeter" web "${@:3}"
}

# page PATH [CURL-OPTION...]: print that page of the portal, as in: page 'jobs?sort=energy'. It
# fails unless the status is 200.
page() {
    curl --silent --globoff --noproxy '*' --max-time 60 --fail-with-body "${@:2}" "$PORTAL$1"
}

# page_status PATH [CURL-OPTION...]
page_status() {
    page "$@" --output /dev/null --write-out '%{http_code}' || true
}

# site_start [OPTION...]: the site's portal for the server that runs, on $PORTAL_SOCKET. It runs as
# $SITE_AS and believes $SITE_PROXY, who are the caller unless they are set.
# shellcheck disable=SC2120 # some callers pass them
site_start() {
    local me
    me=$(id -un)
    export PORTAL_SOCKET=$CLUSTER/work/portal.sock
    daemon_kill site
    sed -i -E '/^(portal_user|proxy_user|hosts) *=/d' "$JOBMETER_CONF"
    printf '%s\n' '[server]' "portal_user = ${SITE_AS:-$me}" '[portal]' \
        "proxy_user = ${SITE_PROXY:-$me}" "hosts = $PORTAL_HOST, localhost" >>"$JOBMETER_CONF"
    daemon_kill server
    daemon_start server
    daemon_await server port_listens "${CLUSTER_URL##*:}" || return
    portal_define site "${SITE_AS:-}" --socket "$PORTAL_SOCKET" "$@"
    daemon_start site
    daemon_await site test -S "$PORTAL_SOCKET"
}

# page_as USER PATH [CURL-OPTION...]: that page of the site's portal, as that user sees it.
page_as() {
    PORTAL=http://$PORTAL_HOST/ page "$2" --unix-socket "$PORTAL_SOCKET" \
        --header "X-Remote-User: $1" "${@:3}"
}

page_status_as() {
    page_as "$@" --output /dev/null --write-out '%{http_code}' || true
}

# Whom the page on standard input was made for.
viewer() {
    sed -n 's|.*class="viewer">\([^<]*\)<.*|\1|p'
}
