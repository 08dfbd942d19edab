# Fail if a folder includes what it may not, or if report/ reaches past its arguments.
# doc/architecture.md has the reasons.
BEGIN {
    may["libcounters"] = "^libcounters/"
    may["common"] = "^common/"
    may["plugin"] = "^(plugin/|common/protocol\\.h$)"
    may["store"] = "^(store|common)/"
    may["server"] = "^((server|store|common)/|report/model/(calendar|node_review|rollup)\\.h$)"
    may["agent"] = "^(agent/|store/|common/|libcounters/counters\\.h$)"
    may["report"] = "^(report/|store/|common/|libcounters/(base|files/(datafile|formula|metric_table))\\.h$)"
    may["web"] = "^(web|report|store|common)/"
    may["cli"] = "^(cli/|report/|store/|common/|web/module\\.h$|libcounters/(base|counters)\\.h$)"
    only["slurm/"] = "plugin"
    only["sqlite3.h"] = "store"
}

function refuse(why) {
    print FILENAME ":" FNR ": " why
    failed = 1
}

/^#[ \t]*include/ {
    split(FILENAME, path, "/")
    split($0, part, /["<>]/)
    if ($0 ~ /"/ && !(path[1] in may && part[2] ~ may[path[1]]))
        refuse(path[1] "/ may not include " part[2])
    if (path[1] == "report" && path[2] != "render" && part[2] ~ /^report\/render\//)
        refuse("only report/render/ and its callers may include " part[2])
    for (header in only)
        if (index(part[2], header) == 1 && path[1] != only[header])
            refuse("only " only[header] "/ may include " part[2])
}

# Several threads call report/, each for its own viewer and stream.
FILENAME ~ /^report\// && !/^[ \t]*(\/\*|\*)/ {
    code = $0
    gsub(/"([^"\\]|\\.)*"|\/\*.*/, "", code)
    if (match(code, /(^|[^a-z_])(std(in|out|err)([^a-z_.]|$)|(v?printf|puts|putchar(_unlocked)?|log_line|getenv|gete?uid|isatty|ioctl|exit|localtime|getpwuid|getgrgid)\()/)) {
        name = substr(code, RSTART, RLENGTH)
        gsub(/[^a-z_]/, "", name)
        refuse("report/ may not use " name ": take it from the caller")
    }
    # The one exception is set once, under pthread_once().
    if (code ~ /^[ \t]*static [^(]*[;=]/ && code !~ /static const|utf8/)
        refuse("report/ may keep no static variable")
}

END { exit failed }
