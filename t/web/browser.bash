# Chromium, driven through its WebDriver. Needs the functions of t/web/lib.bash, and a portal.

# browser_start [PREFERENCES]: a fresh browser. The preferences are Chromium's, as a JSON object.
browser_start() {
    local port session
    daemon_kill driver
    : >"$CLUSTER/log/driver.log"
    daemon_define driver chromedriver --port=0
    daemon_start driver
    daemon_await driver grep -q 'successfully on port' "$CLUSTER/log/driver.log" || return
    port=$(sed -n 's/.*successfully on port \([0-9]*\).*/\1/p' "$CLUSTER/log/driver.log")
    BROWSER=http://127.0.0.1:$port/session
    session=$(browser_call '' "$(jq -n --argjson prefs "${1:-null}" --arg profile "$(mktemp -d -p "$CLUSTER/work")" '
        {capabilities: {alwaysMatch: {"goog:loggingPrefs": {browser: "ALL"}, "goog:chromeOptions": {
            prefs: ($prefs // {}),
            args: ["--headless", "--no-sandbox", "--disable-gpu", "--disable-quic", "--hide-scrollbars",
                "--no-proxy-server", "--disable-component-update", "--user-data-dir=\($profile)",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]}}}}')") || return
    BROWSER+=/$(jq -r .sessionId <<<"$session")
    browser_size 1280
}

browser_stop() {
    [ -z "${BROWSER:-}" ] || curl --silent --noproxy '*' --max-time 30 --request DELETE "$BROWSER" >/dev/null
    BROWSER=
    daemon_kill driver
}

# browser_call PATH [JSON]: a command of WebDriver. Prints its value as JSON.
browser_call() {
    local reply
    reply=$(curl --silent --noproxy '*' --max-time 120 --fail-with-body --data "${2:-{\}}" "$BROWSER$1") ||
        { echo "$1: $(jq -r .value.message <<<"$reply")" >&2 && return 1; }
    jq -c .value <<<"$reply"
}

# devtools COMMAND JSON
devtools() {
    browser_call /goog/cdp/execute "$(jq -n --arg cmd "$1" --argjson params "$2" '{$cmd, $params}')"
}

# browser_size WIDTH [HEIGHT]
browser_size() {
    devtools Emulation.setDeviceMetricsOverride \
        "{\"width\": $1, \"height\": ${2:-900}, \"deviceScaleFactor\": 1, \"mobile\": false}" >/dev/null
}

# browser_look light|dark
browser_look() {
    devtools Emulation.setEmulatedMedia \
        "{\"features\": [{\"name\": \"prefers-color-scheme\", \"value\": \"$1\"}]}" >/dev/null
}

# visit PATH: of $PORTAL.
visit() {
    browser_call /url "$(jq -n --arg url "$PORTAL$1" '{$url}')" >/dev/null
}

# evaluate EXPRESSION: print its value. This works even where the page's own scripts are off.
evaluate() {
    browser_call /execute/sync "$(jq -n --arg script "return $1" '{$script, args: []}')" | jq -r .
}

# text_of SELECTOR
text_of() {
    evaluate "document.querySelector('$1').innerText"
}

# element STRATEGY VALUE: the path of the first that matches.
element() {
    browser_call /element "$(jq -n --arg using "$1" --arg value "$2" '{$using, $value}')" |
        jq -er '"/element/\(.[])"'
}

# click SELECTOR
click() {
    browser_call "$(element 'css selector' "$1")/click" >/dev/null
}

# follow TEXT: the link of that text.
follow() {
    browser_call "$(element 'link text' "$1")/click" >/dev/null
}

# type_into SELECTOR TEXT: a newline is the Enter key.
type_into() {
    browser_call "$(element 'css selector' "$1")/value" "$(jq -n --arg text "$2" '{$text}')" >/dev/null
}

# press Tab|Enter
press() {
    local key='\uE004'
    [ "$1" = Tab ] || key='\uE007'
    browser_call /actions "{\"actions\": [{\"type\": \"key\", \"id\": \"keys\", \"actions\": [
        {\"type\": \"keyDown\", \"value\": \"$key\"}, {\"type\": \"keyUp\", \"value\": \"$key\"}]}]}" >/dev/null
}

# drag X Y TO-X: with the mouse, in pixels of the window.
drag() {
    browser_call /actions "$(jq -n --argjson x "$1" --argjson y "$2" --argjson to "$3" '
        {actions: [{type: "pointer", id: "mouse", actions: [{type: "pointerMove", $x, $y},
            {type: "pointerDown", button: 0}, {type: "pointerMove", x: $to, $y},
            {type: "pointerUp", button: 0}]}]}')" >/dev/null
}

# What the console has said since the last call: errors, and what the content policy has refused.
browser_complaints() {
    browser_call /se/log '{"type": "browser"}' | jq -r '.[].message'
}

# screenshot FILE: of the whole page.
screenshot() {
    devtools Page.captureScreenshot "$(evaluate '{captureBeyondViewport: true, clip: {x: 0, y: 0, scale: 1,
        width: innerWidth, height: document.documentElement.scrollHeight}}')" | jq -r .data | base64 -d >"$1"
}

# What every file of such tests shares. Each has a setup_file of its own.

teardown_file() {
    cluster_stop
}

setup() {
    need_root
    command -v chromedriver >/dev/null || skip "needs Chromium: scripts/deps browser"
}

teardown() {
    browser_stop
}

# look_as USER [PREFERENCES]: a first visit.
look_as() {
    PORTAL_AS=$1 portal_start
    browser_start "${2:-}"
    visit ''
}

shows() {
    text_of "$1" 2>/dev/null | grep -E -- "$2"
}
