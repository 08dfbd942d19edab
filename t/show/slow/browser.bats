#!/usr/bin/env bats
# The page of show --html in a real browser.
load ../../lib

setup_file() {
    export DB=$BATS_FILE_TMPDIR/scenes.db JOBMETER_CONF=/dev/null
    "$BUILD/t/show/scenes" "$DB" 1000
}

setup() {
    BROWSER=$(command -v chromium chromium-browser | head -n 1)
    [ "$BROWSER" ] || skip "needs Chromium"
    cd "$BATS_TEST_TMPDIR" || return
}

# browse OPTION...: load page.html. Its console goes to browser.log, and its requests to net.json.
browse() {
    local flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-sync
        --disable-background-networking --disable-component-update --user-data-dir="$PWD/profile"
        --host-resolver-rules='MAP * ~NOTFOUND' --enable-logging=stderr --log-net-log=net.json)
    ((EUID != 0)) || flags+=(--no-sandbox)
    timeout 300 "$BROWSER" "${flags[@]}" "$@" "file://$PWD/page.html" 2>browser.log
}

# The browser's own requests have no page behind them.
requests_of_page() {
    jq -r '.events[].params | select(.url? and .initiator? and .initiator != "not an origin") | .url' net.json
}

loads_cleanly() {
    jobmeter show --db "$DB" "$1" --html >page.html
    browse --window-size=1100,2000 --screenshot="$PWD/page.png" --dump-dom >dom.html
    run -1 grep CONSOLE browser.log
    [ -z "$(requests_of_page)" ]
    [ -s page.png ]
    [ "$(grep -o '<svg' dom.html | wc -l)" = "$2" ]
    grep -F "$3" dom.html
}

@test "the page of a one-node job loads with no error and no request" {
    loads_cleanly 2 8 compute-bound
}

@test "so does that of 1,000 nodes" {
    loads_cleanly 5 14 '<title>n1000: '
}

@test "so does that of a job with nothing available" {
    loads_cleanly 3 0 'No verdict'
}

@test "a hostile name makes no element" {
    loads_cleanly 7 8 '&lt;script&gt;'
    run -1 grep '<script' dom.html
}

@test "the page has a dark look, and prints" {
    jobmeter show --db "$DB" 1 --html >page.html
    browse --screenshot="$PWD/light.png"
    browse --screenshot="$PWD/dark.png" --blink-settings=preferredColorScheme=0
    run -1 cmp -s light.png dark.png
    browse --print-to-pdf="$PWD/page.pdf"
    [ "$(head -c 4 page.pdf)" = %PDF ]
}

@test "these checks do notice an error and a request" {
    echo '<svg><path d="Mnan"/></svg><img src="http://127.0.0.1:1/x.png">' >page.html
    browse --dump-dom >/dev/null
    grep CONSOLE browser.log
    requests_of_page | grep x.png
}
