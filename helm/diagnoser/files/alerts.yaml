# Each name starts with Diagnoser: the daemon's webhook drops such alerts, so they never start a run.
# Gauges come from the shared database: each replica gives the same, for every cluster there. Counters are its own.
# The chart replaces:
#   SELECTOR      with the labels of this release's series
#   ANY_CLUSTER   with the same, less any that names a cluster
#   IS_OURS       with a match on the clusters that this release works, so that releases on one database do not all alert
#   DAEMON        with the labels that tell this release from another, so that a hub's own trouble is one alert
#   MAX_SCAN_AGE  with its value
rules:
  - alert: DiagnoserCriticalFinding
    expr: |
      label_replace(
        max by (cluster, fingerprint, cause, object_kind, object_namespace, object_name) (
          diagnoser_finding_open{SELECTOR, severity="critical"}
        ) unless on (fingerprint) diagnoser_finding_silenced{SELECTOR},
        "namespace", "$1", "object_namespace", "(.+)"
      ) and IS_OURS
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: "{{ $labels.cause }} on {{ $labels.object_kind }} {{ with $labels.object_namespace }}{{ . }}/{{ end }}{{ $labels.object_name }}"
      description: "The proof and the fix are at PUBLIC_URL/findings/{{ $labels.fingerprint }}"

  # The scan fails whenever there is any finding, which the alert above is for.
  - alert: DiagnoserCheckFailing
    expr: max by (cluster, namespace, check) (diagnoser_check_result{SELECTOR, result="fail", check!="scan"}) and IS_OURS
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "The check {{ $labels.check }} fails."
      description: What is at fault is at PUBLIC_URL/checks

  # Every check of a cluster that cannot be read is unknown, which DiagnoserBlind is for.
  - alert: DiagnoserCheckUnknown
    expr: |
      max by (cluster, namespace, check) (diagnoser_check_result{SELECTOR, result="unknown"}) and IS_OURS
      unless on (cluster, namespace) diagnoser_cluster_readable{SELECTOR} == 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "The check {{ $labels.check }} can tell neither pass nor fail."
      description: It could not look, or found nothing to look at. The reason is at PUBLIC_URL/checks

  - alert: DiagnoserDown
    expr: absent(diagnoser_database_up{SELECTOR})
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: No replica of the diagnoser answers Prometheus.
      description: Nothing is being diagnosed, or the scrape is blocked. Look at the pods, then at the NetworkPolicy.

  - alert: DiagnoserBlind
    expr: min by (cluster, namespace) (diagnoser_cluster_readable{SELECTOR}) == 0 and IS_OURS
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "The diagnoser cannot read the cluster {{ $labels.cluster }}."
      description: No finding opens or closes until it can. Run `diagnoser doctor` in its pod.

  # The timestamp is 0 until the first good scan, which `for` leaves time for.
  - alert: DiagnoserScansStalled
    expr: |
      time() - max by (cluster, namespace) (diagnoser_last_good_scan_timestamp_seconds{SELECTOR}) > MAX_SCAN_AGE
      and IS_OURS
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: "The diagnoser has finished no good scan of {{ $labels.cluster }} for too long."
      description: Its scans fail, do not start, or can see no pods. Run `diagnoser doctor` in its pod.

  # The two above are for this release's clusters. A daemon inside another may have gone down with its Prometheus.
  - alert: DiagnoserClusterUnseen
    expr: |
      max by (cluster, namespace) (diagnoser_cluster_state{ANY_CLUSTER, state="unseen"}) == 1
      unless on (cluster) diagnoser_database_up{ANY_CLUSTER}
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "No diagnoser sees the cluster {{ $labels.cluster }}."
      description: The daemon that works it is down, or cannot reach the cluster or the database. The reason is at PUBLIC_URL/

  - alert: DiagnoserQueueStalled
    expr: max by (cluster, namespace) (diagnoser_queue_age_seconds{SELECTOR}) > 600 and IS_OURS
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: Runs wait more than ten minutes for a worker.
      description: Alerts and questions are answered late. Raise `workers`, or look for a slow model or API server.

  - alert: DiagnoserRunsFailing
    expr: |
      sum by (cluster, namespace) (increase(diagnoser_runs_total{SELECTOR, outcome="failed"}[30m])) > 2
      > sum by (cluster, namespace) (increase(diagnoser_runs_total{SELECTOR, outcome="done"}[30m]))
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: Most of the diagnoser's runs fail.
      description: Each failed run gives its error on its page, and in the pod's log.

  - alert: DiagnoserDatabaseDown
    expr: min by (DAEMON) (diagnoser_database_up{SELECTOR}) == 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: A replica of the diagnoser cannot read or write its database.
      description: It refuses alerts and stores no finding. Run `diagnoser doctor` in its pod.

  # Retries grow far apart, so the window is wide; the outbox says whether the trouble is over.
  - alert: DiagnoserNoticesFailing
    expr: |
      sum by (DAEMON, channel) (increase(diagnoser_notices_total{SELECTOR, outcome="failed"}[1h])) > 0
      and max by (DAEMON, channel) (diagnoser_notices_pending{SELECTOR}) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "The diagnoser's notices do not reach the channel {{ $labels.channel }}."
      description: They wait in the outbox. Run `diagnoser doctor --notify` in its pod.
