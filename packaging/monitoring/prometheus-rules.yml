# Alerts for jobmeter. Name this file under rule_files in prometheus.yml, and call the scrape job
# "jobmeter". None of them needs the token.
groups:
  - name: jobmeter
    rules:
      - alert: JobmeterServerDown
        expr: up{job="jobmeter"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: jobmeter-server on {{ $labels.instance }} cannot be scraped.
          description: Nodes keep their records meanwhile. See 'systemctl status jobmeter-server'.

      - alert: JobmeterCannotWrite
        expr: jobmeter_server_writable == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: jobmeter-server cannot write its database.
          description: Free room on its disk. Nodes keep their records meanwhile.

      - alert: JobmeterLostSlurm
        expr: jobmeter_server_slurm_up == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Slurm does not tell jobmeter-server of all jobs.
          description: Jobs lack their names and accounts. 'jobmeter doctor' says why.

      - alert: JobmeterDroppedRecords
        expr: increase(jobmeter_node_dropped_records_total[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: An outbox has dropped records, so some jobs are partial for good.
          description: It was full or damaged. See the node's log, and outbox_size in jobmeter.conf.

      - alert: JobmeterSilentNodes
        expr: jobmeter_silent_nodes > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value }} nodes have stopped reporting.'
          description: Run 'jobmeter nodes' for their names and the fix.

      - alert: JobmeterNodesNotMeasured
        expr: jobmeter_problem_nodes{problem=~"no_agent|no_plugin|dead_meter|failed_self_check"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value }} nodes have the problem {{ $labels.problem }}, so their jobs lack numbers.'
          description: Run 'jobmeter nodes' for their names and the fix.

      - alert: JobmeterRecordsWaiting
        expr: jobmeter_problem_nodes{problem="records_waiting"} > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Records have waited on {{ $value }} nodes for an hour.
          description: Run 'jobmeter nodes' for their names and the fix.

      - alert: JobmeterNodesStandOut
        expr: jobmeter_problem_nodes{problem=~"slower|hungrier"} > 0
        for: 6h
        labels: {severity: info}
        annotations:
          summary: '{{ $value }} nodes are {{ $labels.problem }} than others with the same hardware.'
          description: Run 'jobmeter nodes' for their names and the fix.
