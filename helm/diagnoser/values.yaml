image:
  # Where you pushed the image.
  repository: diagnoser
  # The chart's appVersion, if empty.
  tag: ""
  # Such as sha256:…; it pins the tag.
  digest: ""
  # Always, IfNotPresent or Never.
  pullPolicy: IfNotPresent
# Secrets for pulling the image, each as {name: NAME}.
imagePullSecrets: []

# The daemon's settings, under the names that docs/configuration.md gives them. A change restarts the pods.
# For several clusters, see "A fleet" in docs/helm.md.
# Any one value can come from a Secret or ConfigMap that already exists: write {secretKeyRef: {name: NAME, key: KEY}}
# or {configMapKeyRef: …} in its place. A kubeconfig, or a setting whose name ends in _file, is then mounted as a file.
settings: {}
  # cluster_name: prod-eu
  # database_url: {secretKeyRef: {name: diagnoser-postgres, key: uri}}  # without it, SQLite
  # auth:
  #   token: {secretKeyRef: {name: diagnoser-auth, key: token}}  # without it, the daemon makes one and keeps it
  #   webhook_token: {secretKeyRef: {name: diagnoser-auth, key: webhook-token}}
  # checks:
  #   - {name: checkout, cron: "0 8 * * 1-5", question: "Is checkout healthy?"}
  # model:
  #   provider: openai
  #   name: gpt-5-mini
  #   api_key: {secretKeyRef: {name: diagnoser-model, key: api-key}}
  # search:
  #   url: http://searxng.search.svc:8080
  # notices:
  #   oncall:
  #     url: {secretKeyRef: {name: diagnoser-notices, key: slack}}
  #     min_severity: critical
  # prometheus:
  #   url: http://prometheus-operated.monitoring.svc:9090
  # jaeger:  # or tempo
  #   url: http://jaeger-query.monitoring.svc:16686
  # loki:
  #   url: http://loki-gateway.monitoring.svc
  # ssh:  # this and those below need an image built with their extra
  #   key_file: {secretKeyRef: {name: diagnoser-ssh, key: ssh-privatekey}}
  #   hosts:
  #     db-1: {host_key: "ssh-ed25519 AAAA…"}
  # read_page: {enabled: true}
  # compute: {enabled: true}
  # mcp:
  #   tickets: {url: "http://tickets.tools.svc/mcp", tools: [search_tickets]}

# Checks from files/checks.yaml to add to settings.checks: certificates, backups, volumes, lone_replicas,
# unpinned_images, memory_limits, disruption_budgets.
exampleChecks: []

# Rules of your own, as docs/checks.md describes them. A change takes effect with no restart.
rules: []
  # - name: licence_expired
  #   match: {log: "licen[cs]e .* expired"}
  #   summary: The vendor's licence has run out.

# More than one needs PostgreSQL in settings.database_url.
replicaCount: 1

# Where SQLite keeps findings, history and the token. Unused with PostgreSQL.
persistence:
  # If false, an emptyDir: all is lost with the pod.
  enabled: true
  # A claim to use in place of a new one.
  existingClaim: ""
  # The cluster's default, if empty; "-" for no class. SQLite needs a block device or a local disk, not NFS.
  storageClass: ""
  # The size of the new claim.
  size: 2Gi

rbac:
  # If false, grant the ServiceAccount its rights yourself. A hub that reads only other clusters is granted none.
  create: true
  # Read only these namespaces, through a Role in each. Nodes and other cluster-wide kinds are then blind spots.
  namespaces: []
  # Whether to read the add-ons in files/addon-rules.yaml, such as cert-manager, Argo CD and Flux.
  addons: true
  # More to get, list and watch, each as {apiGroups: […], resources: […]}. Secrets, exec and proxies are refused.
  extraRules: []

serviceAccount:
  # If false, name one that exists.
  create: true
  # The release's full name, if empty.
  name: ""
  # Such as those of a cloud's workload identity.
  annotations: {}

# Certificate authorities to trust besides the public ones, as PEM: each {configMapKeyRef: …} or {secretKeyRef: …}.
extraCAs: []

proxy:
  # The HTTP proxy for all that is outside the cluster: a URL, or {secretKeyRef: …}.
  url:
  # Hosts and domains that are reached directly, besides localhost, .svc and .cluster.local.
  noProxy: []

# The address that the pods listen on; "::" in an IPv6 or dual-stack cluster.
listenAddress: 0.0.0.0

service:
  # ClusterIP, NodePort or LoadBalancer.
  type: ClusterIP
  # The port of the pages, API, webhooks and metrics.
  port: 8080
  # Annotations of the Service.
  annotations: {}

ingress:
  # Whether to serve the pages and API at a host name. It also gives settings.public_url its default.
  enabled: false
  # The cluster's default, if empty.
  className: ""
  # Such as diagnoser.example.com.
  host: ""
  # The Secret with the host's certificate.
  tlsSecretName: ""
  # Annotations of the Ingress.
  annotations: {}

networkPolicy:
  # Whether to limit who can reach the pods.
  enabled: false
  # Peers that may, besides the release's namespace: Prometheus, Alertmanager, the ingress controller.
  from: []
  # Egress rules, to which DNS is added; they must let the pods reach each cluster's API. If empty, egress is open.
  egress: []

podDisruptionBudget:
  # Whether a drain must leave the other replicas running.
  enabled: false
  # A number or a percentage.
  maxUnavailable: 1

serviceMonitor:
  # Whether to have the Prometheus Operator scrape /metrics.
  enabled: false
  # Those that your Prometheus selects by; for kube-prometheus-stack, {release: ITS_RELEASE_NAME}.
  labels: {}
  # The time between scrapes.
  interval: 30s

prometheusRule:
  # Whether to alert on critical findings, and on a diagnoser that is down, blind, stalled or failing.
  enabled: false
  # Those that your Prometheus selects by.
  labels: {}
  # The time without a good scan that raises an alert; 0 for never. Raise it if you scan less often than every 15m.
  maxScanAgeSeconds: 1800
  # The names of alerts to leave out.
  disabled: []

dashboard:
  # Whether to put the Grafana dashboard in a ConfigMap.
  enabled: false
  # Those that Grafana's sidecar selects by.
  labels:
    grafana_dashboard: "1"
  # Such as the sidecar's folder annotation.
  annotations: {}

# The container's resources. Memory grows with the number of objects in all the clusters that it reads.
resources:
  requests:
    cpu: 100m
    memory: 256Mi
  limits:
    memory: 1Gi

# With securityContext, this passes the restricted Pod Security level. On OpenShift, set the three ids to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault
# The security context of each container.
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# More environment variables, as in a container's env.
extraEnv: []
# More volumes, such as a ConfigMap of runbooks.
extraVolumes: []
# Where to mount them.
extraVolumeMounts: []

# More labels for the pods.
podLabels: {}
# More annotations for the pods.
podAnnotations: {}
# A high priority keeps the diagnoser running when nodes are short of room.
priorityClassName: ""
# The labels of the nodes to run on.
nodeSelector: {}
# The taints to tolerate.
tolerations: []
# The pods' affinity.
affinity: {}
# How to spread replicas. One with no labelSelector selects this release's pods.
topologySpreadConstraints: []

# Replaces the chart's name in the names of objects.
nameOverride: ""
# Replaces the whole of those names.
fullnameOverride: ""
