#!/usr/bin/env bats
# The frame of the jobmeter program, and that --help, completion and man pages follow the code.
# shellcheck disable=SC2154 # bats sets stderr
load ../lib

COMMANDS=(acct summary show advise compare top nodes run topology groups verify doctor db mail web)
MAN=$BUILD/stage/share/man
export JOBMETER_CONF=/dev/null

long_options() {
    grep -E '^ +(-[[:alpha:]], )?--' | sed -E 's/^ +//; s/  .*//' | grep -oE -- '--[a-z0-9-]+' | sort -u
}

# The page as text, each paragraph on one line.
rendered() {
    command -v groff >/dev/null || skip "needs groff"
    PAGE=$(groff -man -Tascii -P-cbou -rLL=2000n "$MAN/man${1##*.}/$1")
}

# offers WORD...: what bash completes the last word to.
offers() {
    # shellcheck source=cli/jobmeter.bash
    source "$BUILD/stage/share/bash-completion/completions/jobmeter"
    COMP_WORDS=(jobmeter "$@") COMP_CWORD=$#
    _jobmeter jobmeter || true
    echo "${COMPREPLY[*]}"
}

@test "every command is listed, and has help within 80 columns that ends in examples" {
    [ "$(jobmeter --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\) .*/\1/p' | xargs)" = "${COMMANDS[*]}" ]
    for command in "${COMMANDS[@]}"; do
        run -0 jobmeter "$command" --help
        [[ $output == "usage: jobmeter $command "*Options*Examples*"jobmeter $command"* ]]
        [ "$output" = "$(jobmeter help "$command")" ]
        (($(sed '/^Examples/q' <<<"$output" | wc -L) <= 80))
    done
}

@test "every example in the help, the README and the manual uses options that exist" {
    local words count=0
    while read -r line; do
        mapfile -t words < <(xargs -n 1 <<<"$line" 2>/dev/null)
        # --help comes first, so that the line is parsed and nothing is run.
        jobmeter "${words[1]}" --help "${words[@]:2}" >/dev/null || { echo "$line" && false; }
        count=$((count + 1))
    done < <({
        for command in "${COMMANDS[@]}"; do jobmeter "$command" --help | sed '1,/^Examples/d'; done
        cat "$TOP"/*.md "$TOP"/doc/*.md
    } | sed -nE "s/^ *(\\$ |srun [^|]*|sudo )?(jobmeter ($(IFS='|' && echo "${COMMANDS[*]}"))( [^|>#\`\\]*|$)).*/\\2/p" | sort -u)
    ((count > 40))
}

@test "completion offers every shipped group" {
    diff <(jobmeter help --complete groups '' | sort) <(basename -s .ini "$TOP"/groups/*.ini | sort)
}

@test "a mistyped command or option gets one line with the nearest" {
    run -2 jobmeter shwo
    [ "$output" = "jobmeter: unknown command 'shwo'; the nearest is 'show' (see 'jobmeter --help')" ]
    run -2 jobmeter show --htlm=x
    [ "$output" = "jobmeter: unknown option --htlm; the nearest is --html (see 'jobmeter show --help')" ]
    run -2 jobmeter db vacuum
    [[ $output == *'"vacuum"; choose from backup, check, prune, restore, forget, import ('* ]]
    run -2 jobmeter status
    [[ $output == *"'status'; choose from acct, summary, "* ]]
    run -2 jobmeter doctor everything
    [[ $output == *"; choose from hardware, "* ]]
    run -2 jobmeter top --sort user
    [[ $output == *"; choose from "*power* ]]
    run -2 jobmeter show --rules
    [[ $output == *"--rules needs a value: FILE"* ]]
    run -2 jobmeter show --json=yes
    [[ $output == *"--json takes no value"* ]]
    run -2 jobmeter top -nZ
    [[ $output == *"unknown option -Z"* ]]
    run -2 jobmeter top $'a\033b'
    [[ $output == *"unexpected argument 'a\x1bb'"* ]]
}

@test "a closed pipe ends it quietly, and a full disk does not" {
    for handling in DEFAULT IGNORE; do
        # shellcheck disable=SC2016 # Perl's variables
        run ! perl -e 'pipe(my $in, my $out); open(STDOUT, ">&", $out); close $in; $SIG{PIPE} = shift; exec @ARGV' \
            "$handling" jobmeter acct --help
        [ "$output" = "" ]
    done
    run -1 bash -c 'jobmeter --version >/dev/full'
    [ "$output" = "jobmeter: cannot write the output: No space left on device" ]
}

@test "completion offers commands, every option, and their values" {
    [ "$(offers to)" = "top topology" ]
    [ "$(offers help sh)" = show ]
    for command in "${COMMANDS[@]}"; do
        [ "$(offers "$command" -- | tr ' ' '\n' | sort)" = "$(jobmeter "$command" --help | long_options)" ]
    done
    [ "$(offers top --sort b)" = "bandwidth busy" ]
    [ "$(offers top --sort = po)" = power ]
    [ "$(offers summary --by month,acc)" = month,account ]
    [ "$(offers acct --uid roo)" = root ]
    [ "$(offers show --rules "$TOP/COPY")" = "$TOP/COPYING" ]
    [ "$(offers db ba)" = backup ]
    [ "$(offers run -- jobmeter-ser | cut -d' ' -f1)" = jobmeter-server ]
}

@test "the man pages are installed, and groff finds no fault in them" {
    for page in jobmeter.1 jobmeter.conf.5 jobmeterd.8 jobmeter-server.8; do
        rendered "$page"
        run -0 groff -man -ww -z -Tutf8 "$MAN/man${page##*.}/$page"
        [[ $output = "" && $PAGE == *"SEE ALSO"* && $PAGE != *@[a-z]*@* ]]
    done
}

@test "each man page has exactly the options of its program" {
    rendered jobmeter.1
    for command in "${COMMANDS[@]}"; do
        diff <(jobmeter "$command" --help | long_options | grep -vx -- --help) \
            <(sed -n "/^   jobmeter $command\$/,/^ \{0,3\}[^ ]/p" <<<"$PAGE" | long_options)
    done
    for program in jobmeterd jobmeter-server; do
        rendered "$program.8"
        diff <("$program" --help | long_options) <(long_options <<<"$PAGE")
    done
}

@test "jobmeter.conf.5 has every key under its section" {
    rendered jobmeter.conf.5
    run -0 sed -nE 's/^ *X\(([a-z]+), ([a-z0-9_]+), [A-Z]+,.*/\1 \2/p' "$TOP/common/config.h"
    ((${#lines[@]} > 20))
    while read -r section key; do
        sed -n "/^   \[$section\]\$/,/^   [^ ]/p" <<<"$PAGE" | grep -E "^ +$key( |\$)"
    done <<<"$output"
}
