# For `promtool test rules`, beside the rendered rules of a release named diagnoser in the namespace ops.
rule_files: [rules.json]
evaluation_interval: 1m
tests:
  - name: a healthy daemon raises nothing
    interval: 1m
    input_series:
      - series: 'diagnoser_database_up{job="diagnoser", namespace="ops", cluster="prod", instance="a"}'
        values: 1x90
      - series: 'diagnoser_cluster_readable{job="diagnoser", namespace="ops", cluster="prod", instance="a"}'
        values: 1x90
      - series: 'diagnoser_last_good_scan_timestamp_seconds{job="diagnoser", namespace="ops", cluster="prod", instance="a"}'
        values: 0+60x90
      - series: 'diagnoser_queue_age_seconds{job="diagnoser", namespace="ops", cluster="prod", instance="a"}'
        values: 5x90
      - series: 'diagnoser_runs_total{job="diagnoser", namespace="ops", cluster="prod", instance="a", outcome="done"}'
        values: 0+1x90
      - series: 'diagnoser_runs_total{job="diagnoser", namespace="ops", cluster="prod", instance="a", outcome="failed"}'
        values: 0 1x89
      - series: 'diagnoser_finding_open{job="diagnoser", namespace="ops", cluster="prod", instance="a", fingerprint="f1", severity="warning", cause="image.not_found", object_kind="Deployment", object_namespace="shop", object_name="web"}'
        values: 1x90
    promql_expr_test:
      - {eval_time: 80m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}

  - name: two replicas raise one alert, in the subject's namespace, until it is silenced
    interval: 1m
    input_series:
      - series: 'diagnoser_database_up{job="diagnoser", namespace="ops", cluster="prod", instance="a"}'
        values: 1x30
      - series: 'diagnoser_finding_open{job="diagnoser", namespace="ops", cluster="prod", instance="a", fingerprint="f1", severity="critical", cause="image.not_found", object_kind="Deployment", object_namespace="shop", object_name="web"}'
        values: 1x20
      - series: 'diagnoser_finding_open{job="diagnoser", namespace="ops", cluster="prod", instance="b", fingerprint="f1", severity="critical", cause="image.not_found", object_kind="Deployment", object_namespace="shop", object_name="web"}'
        values: 1x20
      - series: 'diagnoser_finding_silenced{job="diagnoser", namespace="ops", cluster="prod", instance="a", fingerprint="f1"}'
        values: _x10 1x10
    alert_rule_test:
      - {eval_time: 1m, alertname: DiagnoserCriticalFinding, exp_alerts: []}
      - eval_time: 5m
        alertname: DiagnoserCriticalFinding
        exp_alerts:
          - exp_labels:
              {severity: critical, cluster: prod, namespace: shop, fingerprint: f1, cause: image.not_found,
               object_kind: Deployment, object_namespace: shop, object_name: web}
            exp_annotations:
              summary: image.not_found on Deployment shop/web
              description: The proof and the fix are at http://localhost:8080/findings/f1
      - {eval_time: 15m, alertname: DiagnoserCriticalFinding, exp_alerts: []}

  - name: down, once the last replica is gone
    interval: 1m
    input_series:
      - series: 'diagnoser_database_up{job="diagnoser", namespace="ops", cluster="prod", instance="a"}'
        values: 1x2 stale
      - series: 'diagnoser_database_up{job="diagnoser", namespace="ops", cluster="prod", instance="b"}'
        values: 1x20 stale
    promql_expr_test:
      - {eval_time: 20m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - {eval_time: 35m, expr: 'count(ALERTS{alertname="DiagnoserDown", alertstate="firing"})', exp_samples: [{value: 1}]}

  - name: blind, but not for a blip
    interval: 1m
    input_series:
      - series: 'diagnoser_database_up{job="diagnoser", namespace="ops", cluster="prod", instance="a"}'
        values: 1x30
      - series: 'diagnoser_cluster_readable{job="diagnoser", namespace="ops", cluster="prod", instance="a"}'
        values: 1 0 0 1x10 0x15
    promql_expr_test:
      - {eval_time: 10m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - {eval_time: 25m, expr: 'count(ALERTS{alertname="DiagnoserBlind", alertstate="firing"})', exp_samples: [{value: 1}]}

  - name: scans that stall
    interval: 1m
    input_series:
      - series: 'diagnoser_database_up{job="diagnoser", namespace="ops", cluster="prod", instance="a"}'
        values: 1x60
      - series: 'diagnoser_last_good_scan_timestamp_seconds{job="diagnoser", namespace="ops", cluster="prod", instance="a"}'
        values: 60x60
    promql_expr_test:
      - {eval_time: 30m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - {eval_time: 45m, expr: 'count(ALERTS{alertname="DiagnoserScansStalled", alertstate="firing"})', exp_samples: [{value: 1}]}

  - name: a queue that stalls
    interval: 1m
    input_series:
      - series: 'diagnoser_database_up{job="diagnoser", namespace="ops", cluster="prod", instance="a"}'
        values: 1x30
      - series: 'diagnoser_queue_age_seconds{job="diagnoser", namespace="ops", cluster="prod", instance="a"}'
        values: 0+60x30
    promql_expr_test:
      - {eval_time: 12m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - {eval_time: 20m, expr: 'count(ALERTS{alertname="DiagnoserQueueStalled", alertstate="firing"})', exp_samples: [{value: 1}]}

  - name: runs that fail, counted over both replicas
    interval: 1m
    input_series:
      - series: 'diagnoser_database_up{job="diagnoser", namespace="ops", cluster="prod", instance="a"}'
        values: 1x40
      - series: 'diagnoser_runs_total{job="diagnoser", namespace="ops", cluster="prod", instance="a", outcome="done"}'
        values: 0+1x10 10x30
      - series: 'diagnoser_runs_total{job="diagnoser", namespace="ops", cluster="prod", instance="b", outcome="failed"}'
        values: 0x10 1+1x30
    promql_expr_test:
      - {eval_time: 18m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - {eval_time: 35m, expr: 'count(ALERTS{alertname="DiagnoserRunsFailing", alertstate="firing"})', exp_samples: [{value: 1}]}

  - name: one replica loses the database
    interval: 1m
    input_series:
      - series: 'diagnoser_database_up{job="diagnoser", namespace="ops", cluster="prod", instance="a"}'
        values: 1x10
      - series: 'diagnoser_database_up{job="diagnoser", namespace="ops", cluster="prod", instance="b"}'
        values: 0x10
    promql_expr_test:
      - {eval_time: 3m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - {eval_time: 8m, expr: 'count(ALERTS{alertname="DiagnoserDatabaseDown", alertstate="firing"})', exp_samples: [{value: 1}]}

  - name: notices fail, until the outbox empties
    interval: 1m
    input_series:
      - series: 'diagnoser_database_up{job="diagnoser", namespace="ops", cluster="prod", instance="a"}'
        values: 1x40
      - series: 'diagnoser_notices_total{job="diagnoser", namespace="ops", cluster="prod", instance="a", channel="chat", outcome="failed"}'
        values: 0 1 2 3x37
      - series: 'diagnoser_notices_pending{job="diagnoser", namespace="ops", cluster="prod", instance="a", channel="chat"}'
        values: 1x25 0x15
    promql_expr_test:
      - {eval_time: 20m, expr: 'count(ALERTS{alertname="DiagnoserNoticesFailing", alertstate="firing"})', exp_samples: [{value: 1}]}
      - {eval_time: 30m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}

  - name: a check that fails, and one that stays unknown, but not the scan that has a finding
    interval: 1m
    input_series:
      - series: 'diagnoser_database_up{job="diagnoser", namespace="ops", cluster="prod", instance="a"}'
        values: 1x30
      - series: 'diagnoser_check_result{job="diagnoser", namespace="ops", cluster="prod", check="backups", result="fail"}'
        values: 1x30
      - series: 'diagnoser_check_result{job="diagnoser", namespace="ops", cluster="prod", check="scan", result="fail"}'
        values: 1x30
      - series: 'diagnoser_check_result{job="diagnoser", namespace="ops", cluster="prod", check="volumes", result="unknown"}'
        values: 1x30
    promql_expr_test:
      - {eval_time: 10m, expr: 'count(ALERTS{alertname="DiagnoserCheckFailing", alertstate="firing"})', exp_samples: [{value: 1}]}
      - {eval_time: 10m, expr: 'ALERTS{alertname="DiagnoserCheckUnknown", alertstate="firing"}', exp_samples: []}
      - {eval_time: 20m, expr: 'count(ALERTS{alertname="DiagnoserCheckUnknown", alertstate="firing"})', exp_samples: [{value: 1}]}

  - name: of another release's cluster, only that it stays unseen; of our own, only that we are blind
    interval: 1m
    input_series:
      - series: 'diagnoser_database_up{job="diagnoser", namespace="ops", cluster="prod", instance="a"}'
        values: 1x60
      - series: 'diagnoser_cluster_readable{job="diagnoser", namespace="ops", cluster="prod", instance="a"}'
        values: 0x60
      - series: 'diagnoser_cluster_state{job="diagnoser", namespace="ops", cluster="prod", instance="a", state="unseen"}'
        values: 1x60
      - series: 'diagnoser_cluster_state{job="diagnoser", namespace="ops", cluster="blip", instance="a", state="unseen"}'
        values: 1x5 0x55
      - series: 'diagnoser_cluster_state{job="diagnoser", namespace="ops", cluster="other", instance="a", state="unseen"}'
        values: 1x60
      - series: 'diagnoser_cluster_readable{job="diagnoser", namespace="ops", cluster="other", instance="a"}'
        values: 0x60
      - series: 'diagnoser_last_good_scan_timestamp_seconds{job="diagnoser", namespace="ops", cluster="other", instance="a"}'
        values: 0x60
      - series: 'diagnoser_queue_age_seconds{job="diagnoser", namespace="ops", cluster="other", instance="a"}'
        values: 900x60
      - series: 'diagnoser_check_result{job="diagnoser", namespace="ops", cluster="other", instance="a", check="backups", result="fail"}'
        values: 1x60
      - series: 'diagnoser_check_result{job="diagnoser", namespace="ops", cluster="other", instance="a", check="volumes", result="unknown"}'
        values: 1x60
      - series: 'diagnoser_finding_open{job="diagnoser", namespace="ops", cluster="other", instance="a", fingerprint="f2", severity="critical"}'
        values: 1x60
    promql_expr_test:
      - eval_time: 10m
        expr: 'count by (alertname, cluster) (ALERTS{alertstate="firing"})'
        exp_samples: [{labels: '{alertname="DiagnoserBlind", cluster="prod"}', value: 1}]
      - eval_time: 55m
        expr: 'count by (alertname, cluster) (ALERTS{alertstate="firing"})'
        exp_samples:
          - {labels: '{alertname="DiagnoserBlind", cluster="prod"}', value: 1}
          - {labels: '{alertname="DiagnoserClusterUnseen", cluster="other"}', value: 1}
