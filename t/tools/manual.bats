#!/usr/bin/env bats
# The manual's pages on the tools, held to the programs.
# shellcheck disable=SC2016 # the backquotes are Markdown's
load ../lib
load node

setup() {
    use_own_config
}

@test "every example for one node runs" {
    local line count=0
    model icx,cores=4
    printf '#!/bin/sh\nexec model-mixed 0.02\n' >solver
    chmod +x solver
    while read -r line; do
        echo "$line"
        # shellcheck disable=SC2086 # an example is a list of words
        on_model ${line/%verify/verify -r 1 -t 2} </dev/null >/dev/null
        count=$((count + 1))
    done < <(awk '/^```/ { inside = $0 == "```sh"; next } inside' "$TOP/doc/tools.md"
        grep -oP '\| `\Kjobmeter (run|groups|topology|doctor)[^`]*' "$TOP/doc/migrating.md")
    ((count > 25))
}

@test "every option of the tools is in the manual" {
    local command option
    for command in run topology groups verify doctor; do
        for option in $(jobmeter $command --help | grep -oP '^ +(-\w, )?\K--[\w-]+'); do
            [ "$option" = --help ] || grep -qe "$option\\b" "$TOP/doc/tools.md" || {
                echo "$command $option" && return 1
            }
        done
    done
}

@test "each PAPI preset in the manual gives the quantity beside it" {
    local preset quantity
    while read -r preset quantity; do
        holds "$(jobmeter run --json -g "$preset" true)" ".quantities | has(\"$quantity\")"
    done < <(grep -oP '`PAPI_\w+` \| `\w+`' "$TOP/doc/c-api.md" | tr -d '`|')
    diff <(grep -ohE 'PAPI_[A-Z0-9_]{4,}' "$TOP"/archs/*.ini | sort -u) \
        <(grep -ohE 'PAPI_[A-Z0-9_]{4,}' "$TOP/doc/c-api.md" | sort -u)
}

@test "each message that the troubleshooting page quotes is in the source" {
    local message count=0
    while read -r message; do
        grep -rqF -- "$message" "$TOP"/{agent,archs,common,libcounters,plugin,server} || {
            echo "$message" && return 1
        }
        count=$((count + 1))
    done < <(grep -oP '^\| (\w+ logs )?`\K(?!doctor)[a-z]+ [^`]*' "$TOP/doc/troubleshooting.md")
    ((count > 15))
}
