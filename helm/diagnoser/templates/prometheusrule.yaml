{{- $values := .Values.prometheusRule -}}
{{- if $values.enabled -}}
{{- $clusters := .Values.settings.clusters | default dict | keys | sortAlpha -}}
{{- $selector := printf "job=%q, namespace=%q" (include "diagnoser.fullname" .) .Release.Namespace -}}
{{- $anyCluster := $selector -}}
{{- if not .Values.serviceMonitor.enabled -}}
  {{- /* Scraped in some other way, so only the daemon's own label is known. */ -}}
  {{- $cluster := .Values.settings.cluster_name | default "default" -}}
  {{- $anyCluster = "cluster!=\"\"" -}}
  {{- $selector = ternary $anyCluster (print "cluster=" (quote $cluster)) (kindIs "map" $cluster) -}}
  {{- $patterns := list -}}
  {{- range $clusters }}{{ $patterns = append $patterns (regexQuoteMeta .) }}{{ end -}}
  {{- with $patterns }}{{ $selector = print "cluster=~" (join "|" . | quote) }}{{ end -}}
{{- end -}}
{{- $daemon := ternary "namespace" "cluster, namespace" (gt (len $clusters) 1) -}}
{{- $disabled := concat $values.disabled (ternary (list "DiagnoserScansStalled") list (empty $values.maxScanAgeSeconds)) -}}
{{- $rules := list -}}
{{- range (.Files.Get "files/alerts.yaml" | fromYaml).rules -}}
  {{- $expr := .expr | replace "MAX_SCAN_AGE" (int $values.maxScanAgeSeconds | toString) | replace "DAEMON" $daemon -}}
  {{- $expr = $expr | replace "IS_OURS" "on (cluster) diagnoser_database_up{SELECTOR}" -}}
  {{- $_ := set . "expr" ($expr | replace "ANY_CLUSTER" $anyCluster | replace "SELECTOR" $selector) -}}
  {{- $_ := set .annotations "description" (.annotations.description | replace "PUBLIC_URL" (include "diagnoser.publicUrl" $)) -}}
  {{- if not (has .alert $disabled) }}{{ $rules = append $rules . }}{{ end -}}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "diagnoser.metadata" (list . $values) | nindent 2 }}
spec:
  groups:
    - name: diagnoser
      rules:
        {{- toYaml $rules | nindent 8 }}
{{- end }}
