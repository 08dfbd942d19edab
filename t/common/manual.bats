#!/usr/bin/env bats
# The manual, held to the code.
load ../lib

# Each of these prints "section key default" for every key.
keys_in_code() {
    sed -nE 's/^ *X\((\w+), (\w+), \w+, (.*)\) *\\?$/\1 \2 \3/p' "$TOP/common/config.h" |
        sed -E 's/SYSCONFDIR "/"\/etc/; s/"//g; s/ $//'
}

keys_in_reference() {
    awk -F ' *[|] *' '
        /^## / { section = /^## \[/ ? substr($0, 5, length($0) - 5) : "" }
        section && /^\| `/ { gsub(/`/, ""); print section, $2 ($3 == "" ? "" : " " $3) }
    ' "$TOP/doc/configuration.md"
}

keys_in_default_file() {
    awk '
        /^\[/ { section = substr($0, 2, length($0) - 2) }
        /^#[a-z]/ { print section, substr($1, 2) (NF > 2 ? " " $3 : "") }
    ' "$TOP/packaging/jobmeter.conf"
}

@test "the configuration reference has every key, with its default" {
    (($(keys_in_code | wc -l) > 20))
    diff <(keys_in_code | sort) <(keys_in_reference | sort)
}

@test "the default configuration has every key, with its default" {
    diff <(keys_in_code | sort) <(keys_in_default_file | sort)
}

@test "the examples of the configuration reference are accepted" {
    awk '/^```/ { inside = $0 == "```ini"; next } inside' "$TOP/doc/configuration.md" >"$BATS_TEST_TMPDIR/conf"
    grep -q '^\[node' "$BATS_TEST_TMPDIR/conf"
    jobmeterd -t -f "$BATS_TEST_TMPDIR/conf"
}

@test "every link in the manual leads to a page, and to a heading if it names one" {
    cd "$TOP"
    for page in README.md doc/*.md; do
        while IFS='#' read -r file heading; do
            target=$(dirname "$page")/${file:-${page##*/}}
            echo "$page: $target $heading"
            [ -e "$target" ]
            [ -z "$heading" ] || sed -nE 's/^#+ //p' "$target" | tr '[:upper:] ' '[:lower:]-' |
                tr -cd '[:alnum:]_\n-' | grep -qx -- "$heading"
        done < <(grep -oP '\]\(\K[^):]+(?=\))' "$page")
    done
}

@test "the README lists every page" {
    for page in "$TOP"/doc/*.md; do grep -F "(doc/${page##*/})" "$TOP/README.md"; done
}

@test "the packages have the version of the source" {
    version=$(sed -nE 's/^AC_INIT\(\[jobmeter\], \[(.*)\]\)/\1/p' "$TOP/configure.ac")
    grep -qx "Version: *$version" "$TOP/packaging/jobmeter.spec"
    [[ $(head -n 1 "$TOP/debian/changelog") == "jobmeter ($version) "* ]]
}

@test "the manual describes every quantity of the table" {
    diff <(sed -n 's/^    X([A-Z_0-9]*, "\([a-z_0-9]*\)".*/\1/p' "$TOP/common/quantity.h" | sort) \
        <(sed -n '/^## Quantities/,/^## /s/^| \(`[^|]*\)|.*/\1/p' "$TOP/doc/numbers.md" | grep -oE '\w+' | sort)
}
