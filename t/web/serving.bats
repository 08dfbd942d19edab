#!/usr/bin/env bats
# A user's own portal, on loopback and as a CGI program: whom it lets in, and what it refuses.
load ../lib
load lib

setup_file() {
    export DB=$BATS_FILE_TMPDIR/scenes.db
    "$BUILD/t/show/scenes" "$DB"
    portal_start --db "$DB" --label '<b>a label</b>'
    export PORT=${PORTAL#http://127.0.0.1:} SECRET=${PORTAL%/}
    PORT=${PORT%%/*} SECRET=${SECRET##*/}
}

teardown_file() {
    cluster_stop
}

# raw FORMAT [ARGUMENT...]: send those bytes, and print the answer.
raw() {
    local fd
    exec {fd}<>"/dev/tcp/127.0.0.1/$PORT"
    # shellcheck disable=SC2059 # the caller's format
    printf "$@" >&"$fd"
    timeout 60 cat <&"$fd" | tr -d '\r'
    exec {fd}>&-
}

# cgi PATH [VARIABLE=VALUE...]
cgi() {
    env REQUEST_METHOD=GET SCRIPT_NAME=/pun/sys/jobmeter PATH_INFO="$1" "${@:2}" \
        jobmeter web --cgi --db "$DB" | tr -d '\r'
}

@test "it listens on loopback alone, with a secret that no other user can read off the process" {
    [[ $PORTAL =~ ^http://127\.0\.0\.1:[0-9]+/[0-9a-f]{32}/$ ]]
    [ "$(ss -Hltn "sport = $PORT" | awk '{ print $4 }')" = "127.0.0.1:$PORT" ]
    run -1 grep -a "$SECRET" "/proc/$(daemon_pid portal)/cmdline"
    [ "$(page_status style.css)" = 200 ]
}

@test "without the whole secret there is nothing, not even the style sheet" {
    for path in '' style.css jobs "${SECRET%?}/" "${SECRET}0/" "${SECRET//?/0}/" "x/$SECRET/" "?$SECRET"; do
        PORTAL=http://127.0.0.1:$PORT/ run -22 page "$path" --include
        [[ ${lines[0]} == *403* && $output == *"whole address"* && $output != *"$SECRET"* ]]
    done
}

@test "an address without its last slash leads to the one with it" {
    [ "$(PORTAL=${PORTAL%/} page '' --output /dev/null --write-out '%{redirect_url}')" = "$PORTAL" ]
    [[ $(cgi '') == 'Status: 302'*'Location: ./jobmeter/'* ]]
}

@test "only GET and HEAD are served, and HEAD has no body" {
    for method in POST PUT DELETE OPTIONS TRACE get; do
        [[ $(page style.css --include --request "$method") == 'HTTP/1.1 405'*'Allow: GET, HEAD'* ]]
        [[ $(cgi /style.css REQUEST_METHOD="$method") == 'Status: 405'* ]]
    done
    run -0 raw 'HEAD /%s/style.css HTTP/1.1\r\nHost: localhost\r\n\r\n' "$SECRET"
    [[ $output == *"Content-Length: $(page style.css | wc -c)"$'\n'* && $output != *'{'* ]]
    [[ $(cgi /style.css REQUEST_METHOD=HEAD) != *'{'* ]]
}

@test "the Host header must name loopback, on any port" {
    for host in localhost LOCALHOST:9 '[::1]:8631' 127.0.0.1:1; do
        [ "$(page_status style.css --header "Host: $host")" = 200 ]
    done
    for host in other.test localhost.other.test 127.0.0.10 local :80 ''; do
        [ "$(page_status style.css --header "Host: $host")" = 403 ]
    done
    [[ $(raw 'GET /%s/ HTTP/1.1\r\nHost: other.test\r\nHost: localhost\r\n\r\n' "$SECRET") == 'HTTP/1.1 403'* ]]
}

@test "every answer has the strict content policy, and no page may be kept" {
    for answer in "$(page '' --include)" "$(page none --include)" "$(raw 'nonsense\n\n')" "$(cgi /)"; do
        [[ $answer == *"Content-Security-Policy: default-src 'none';"*"frame-ancestors 'none'"* ]]
        [[ $answer == *nosniff*no-referrer* && $answer == *'private, no-store'* ]]
        run -1 grep '^Content-Security-Policy.*\(unsafe\|\*\)' <<<"$answer"
    done
}

@test "an unknown page says so, and no path leads to a file" {
    for path in none job job/1/2 ../../../etc/passwd %2e%2e%2fstyle.css x/style.css; do
        run -22 page "$path" --include --path-as-is
        [[ ${lines[0]} == *404* && $output == *"no such page"* ]]
    done
}

@test "links are relative, so that any prefix works, and the label stays text" {
    [[ $(page none) == *'href="./style.css?'*'&#60;b&#62;a label'* ]]
    [[ $(cgi /a/b/c) == *'href="../../style.css?'* ]]
}

@test "a request past a limit, or that is not HTTP, is refused with the reason" {
    [[ $(page "jobs?name=$(printf %09000d 0)" --include) == 'HTTP/1.1 400'*'longer than 8 KiB'* ]]
    [[ $(page "jobs?$(printf 'a%d=1&' {1..65})") == *'more than 64 arguments'* ]]
    [[ $(page a/b/c/d/e/f/g/h/i) == *'more than 8 parts'* ]]
    # One byte too many, since any left unread would reset the connection and lose the answer.
    [[ $(raw 'GET / HTTP/1.1\r\nX: %065518d' 0) == *'larger than 64 KiB'* ]]
    [[ $(raw 'GET /\n\n') == 'HTTP/1.1 400'*'not HTTP/1'* ]]
    [[ $(raw 'GET / HTTP/1.1\r\nHost\r\n\r\n') == 'HTTP/1.1 400'*'no colon'* ]]
    [[ $(raw 'GET /%s/style.css HTTP/1.0\nhost:localhost \n\n' "$SECRET") == 'HTTP/1.1 200'* ]]
}

@test "connections that stay silent keep nobody out" {
    for _ in {1..300}; do exec {fd}<>"/dev/tcp/127.0.0.1/$PORT"; done
    [ "$(page_status style.css --max-time 9)" = 200 ]
    (($(find "/proc/$(daemon_pid portal)/fd" | wc -l) < 150))
}

@test "it does not start on what cannot work, and says why" {
    run -1 jobmeter web --port "$PORT"
    [[ $output == *"choose another with --port"* ]]
    run -1 jobmeter web --db "$BATS_TEST_TMPDIR/none"
    [[ $output == */none* ]]
    run -1 jobmeter web --cgi
    [[ $output == *REQUEST_METHOD* ]]
    run -1 jobmeter web --socket "$BATS_TEST_TMPDIR/socket"
    [[ $output == *"needs proxy_user and hosts"* ]]
    run -2 jobmeter web --socket "$BATS_TEST_TMPDIR/socket" --db "$DB"
    run -2 jobmeter web --port 70000
    run -2 jobmeter web --port 1 --cgi
}
