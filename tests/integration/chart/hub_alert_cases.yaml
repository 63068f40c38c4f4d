# For `promtool test rules`, beside the rules of a hub of prod.eu and prod.us that no ServiceMonitor scrapes.
rule_files: [rules.json]
evaluation_interval: 1m
tests:
  - name: each cluster has its own alerts, and the hub's own trouble is one
    interval: 1m
    input_series:
      - series: 'diagnoser_database_up{cluster="prod.eu", instance="a"}'
        values: 1x20 0x20
      - series: 'diagnoser_database_up{cluster="prod.us", instance="a"}'
        values: 1x20 0x20
      - series: 'diagnoser_cluster_readable{cluster="prod.eu", instance="a"}'
        values: 1x20 stale
      - series: 'diagnoser_cluster_readable{cluster="prod.us", instance="a"}'
        values: 0x20 stale
      - series: 'diagnoser_cluster_state{cluster="prod.us", instance="a", state="unseen"}'
        values: 1x20 stale
      - series: 'diagnoser_cluster_state{cluster="edge", instance="a", state="unseen"}'
        values: 1x20 stale
      - series: 'diagnoser_notices_total{cluster="prod.eu", instance="a", channel="chat", outcome="failed"}'
        values: 0+1x20
      - series: 'diagnoser_notices_total{cluster="prod.us", instance="a", channel="chat", outcome="failed"}'
        values: 0+1x20
      - series: 'diagnoser_notices_pending{cluster="prod.eu", instance="a", channel="chat"}'
        values: 1x20 stale
      - series: 'diagnoser_notices_pending{cluster="prod.us", instance="a", channel="chat"}'
        values: 1x20 stale
    promql_expr_test:
      - eval_time: 19m
        expr: 'count by (alertname, cluster) (ALERTS{alertstate="firing"})'
        exp_samples:
          - {labels: '{alertname="DiagnoserBlind", cluster="prod.us"}', value: 1}
          - {labels: '{alertname="DiagnoserClusterUnseen", cluster="edge"}', value: 1}
          - {labels: '{alertname="DiagnoserNoticesFailing"}', value: 1}
      - eval_time: 35m
        expr: 'count by (alertname, cluster) (ALERTS{alertstate="firing"})'
        exp_samples: [{labels: '{alertname="DiagnoserDatabaseDown"}', value: 1}]
