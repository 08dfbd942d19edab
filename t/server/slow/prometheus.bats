#!/usr/bin/env bats
# A real Prometheus scrapes the server.
load ../../lib
load ../lib

setup_file() {
    cluster_start --accounting --nodes 2 --model icx --gpus 1 --plugin-args timeout=5000 \
        --jobmeter-conf '[agent]' --jobmeter-conf 'sample_interval = 2' --jobmeter-conf 'report_interval = 2'
    PORT=$(free_ports 1)
    SHIPPED=$BUILD/stage/share/jobmeter/monitoring
    export PORT SHIPPED
}

teardown_file() {
    cluster_stop
}

scraped() {
    web --get --data-urlencode "query=jobmeter_node_$1" "http://127.0.0.1:$PORT/api/v1/query" |
        jq -c '[.data.result[] | {(.metric.node): (.value[1] | tonumber)}] | add'
}

# Both see the same report of each node only now and then.
agrees_with_top() {
    jq -ne --argjson top "$(jobmeter top --json)" --argjson flops "$(scraped flops)" \
        --argjson bytes "$(scraped memory_bytes_per_second)" --argjson watts "$(scraped power_watts)" '
        def same($x): (.value - $x | fabs) <= 1e-8 * $x;
        $flops.n1 > 1e11 and $bytes.n2 > 1e10 and ($top.nodes | length == 2 and all(.node as $n |
            (.flop_rate | same($flops[$n])) and (.bandwidth | same($bytes[$n])) and (.power | same($watts[$n]))))' \
        >/dev/null 2>&1
}

@test "Prometheus has the figures that jobmeter top shows" {
    command -v prometheus >/dev/null || skip "needs prometheus"
    cat >"$CLUSTER/etc/prometheus.yml" <<END
global: {evaluation_interval: 500ms}
rule_files: ["$SHIPPED/prometheus-rules.yml"]
scrape_configs:
  - job_name: jobmeter
    scrape_interval: 250ms
    authorization: {credentials_file: "${CLUSTER_DB%/*}/metrics.token"}
    static_configs: [{targets: ["${CLUSTER_URL#http://}"]}]
END
    daemon_define prometheus prometheus --config.file="$CLUSTER/etc/prometheus.yml" \
        --storage.tsdb.path="$CLUSTER/state/prometheus" --web.listen-address="127.0.0.1:$PORT"
    daemon_start prometheus
    submit -w n1 --exclusive --wrap 'srun model-dgemm 600'
    submit -w n2 --exclusive --wrap 'srun model-stream 600'
    wait_until -120 agrees_with_top || {
        jobmeter top --json && scraped flops
        false
    }
    scrape | promtool check metrics
    scancel --me
}

@test "the counters of a job that works by fits grow by what acct says that it used" {
    command -v prometheus >/dev/null || skip "needs prometheus"
    counted() {
        web --get --data-urlencode "query=sum(jobmeter_partition_$1_total)" "http://127.0.0.1:$PORT/api/v1/query" |
            jq '.data.result[0].value[1] | tonumber'
    }
    agrees_with_acct() {
        holds "$(jobmeter acct -a -X --json)" "[.jobs[].quantities] |
            ((map(.energy.value) | add) / $(counted energy_joules) - 1 | fabs) < 1e-9 and
            ((map(.flops.value) | add) / $(counted flop) - 1 | fabs) < 1e-9" >/dev/null
    }
    id=$(submit -w n1 --exclusive --wrap 'for i in 1 2 3; do model-dgemm 1; sleep 2; done')
    job_json "$id" >/dev/null
    wait_until -60 agrees_with_acct
}

ask() {
    web --get --data-urlencode "query=$1" "http://127.0.0.1:$PORT/api/v1/query"
}

@test "every query of the dashboard and of the alerts finds its series" {
    command -v prometheus >/dev/null || skip "needs prometheus"
    finds() {
        ask "$1" | jq -e "[.data.result[].value[1] | tonumber] | length > 0 and ${2:-true}" >/dev/null
    }
    promtool check rules "$SHIPPED/prometheus-rules.yml"
    submit -w n1 -A physics --exclusive --gres gpu:1 --wrap 'model-gpu dgemm 600 & model-mixed 600'
    daemon_kill agent-n2
    count=0
    while read -r query; do
        echo "$query"
        [[ $query == *outbox_items* ]] && least=true || least='add > 0'
        wait_until -120 finds "$query" "$least"
        count=$((count + 1))
    done < <(jq -r '.panels[].targets[].expr | gsub("\\$window"; "10m") | gsub("\\$instance"; ".+")' \
        "$SHIPPED/grafana-dashboard.json")
    while read -r query; do
        echo "$query"
        finds "${query% [=>]* 0}"
        count=$((count + 1))
    done < <(sed -n 's/^ *expr: //p' "$SHIPPED/prometheus-rules.yml")
    ((count >= 25))
    scancel --me
}

@test "a silent node, and one that Slurm has and whose agent never ran, each set off an alert" {
    command -v prometheus >/dev/null || skip "needs prometheus"
    alerts_are() {
        [ "$(web "http://127.0.0.1:$PORT/api/v1/alerts" |
            jq -r '[.data.alerts[].labels | .alertname + (.problem // "")] | sort | join(" ")')" = "$1" ]
    }
    wait_until -60 alerts_are JobmeterSilentNodes
    jobmeter db prune --before now
    wait_until -60 alerts_are JobmeterNodesNotMeasuredno_agent
    daemon_start agent-n2
    wait_until -60 alerts_are ''
    daemon_kill server
    wait_until -60 alerts_are JobmeterServerDown
}
