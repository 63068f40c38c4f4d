{{/* In a hub, the name of the cluster that the pods are in; nothing if they read only others. */}}
{{- define "diagnoser.ownCluster" -}}
{{- range $name, $cluster := .Values.settings.clusters -}}
  {{- if include "diagnoser.isInCluster" $cluster }}{{ $name }}{{ end -}}
{{- end -}}
{{- end -}}

{{/* Takes one cluster's settings. "true" or nothing. */}}
{{- define "diagnoser.isInCluster" -}}
{{- $given := get (. | default dict) "in_cluster" | default false | toString | lower -}}
{{- if not (has $given (list "false" "no" "off" "0")) }}true{{ end -}}
{{- end -}}

{{/* "true" if the pods read the cluster that they are in, and so need a role and a token. */}}
{{- define "diagnoser.readsOwnCluster" -}}
{{- if or (not .Values.settings.clusters) (include "diagnoser.ownCluster" .) }}true{{ end -}}
{{- end -}}

{{/* Refuses a hub that could not start, or that would give one cluster's credential to another. */}}
{{- define "diagnoser.checkFleet" -}}
{{- $settings := .Values.settings -}}
{{- $shared := $settings.kubeconfig -}}
{{- range .Values.extraEnv }}{{ if hasSuffix "KUBECONFIG" .name }}{{ $shared = true }}{{ end }}{{ end -}}
{{- range $key := list "in_cluster" "context" "snapshot" -}}
  {{- if and $settings.clusters (get $settings $key) -}}
    {{- fail (printf "settings.%s belongs under one of settings.clusters" $key) -}}
  {{- end -}}
{{- end -}}
{{- $spellings := dict -}}
{{- $inside := list -}}
{{- range $name, $given := $settings.clusters -}}
  {{- $cluster := $given | default dict -}}
  {{- if include "diagnoser.isInCluster" $cluster -}}
    {{- $inside = append $inside $name -}}
  {{- else if not (or $cluster.kubeconfig $cluster.snapshot $shared) -}}
    {{- fail (printf "settings.clusters.%s needs a kubeconfig, as {secretKeyRef: …}, or in_cluster: true" $name) -}}
  {{- end -}}
  {{- /* A reference becomes a file or a variable, which is named after the cluster. */ -}}
  {{- $spelt := regexReplaceAll "\\W" (upper $name) "_" -}}
  {{- with get $spellings $spelt -}}
    {{- fail (printf "settings.clusters has %s and %s, which differ only in case or punctuation; rename one" . $name) -}}
  {{- end -}}
  {{- $_ := set $spellings $spelt $name -}}
  {{- $parts := dict "env" list "files" list -}}
  {{- include "diagnoser.takeReferences" (dict "section" (deepCopy $cluster) "path" (list "clusters" $name) "parts" $parts) -}}
  {{- if and $parts.env (or (regexMatch "__|_$" $spelt) (regexMatch "[^ -~]" $name)) -}}
    {{- fail (printf "no variable can carry a reference of settings.clusters.%s: name it with ASCII letters and digits, joined by single marks" $name) -}}
  {{- end -}}
{{- end -}}
{{- if gt (len $inside) 1 -}}
  {{- fail (printf "settings.clusters has in_cluster under %s, but a pod is in only one" (join " and " $inside)) -}}
{{- end -}}
{{- if and .Values.rbac.namespaces (not (include "diagnoser.readsOwnCluster" .)) -}}
  {{- fail "rbac.namespaces is for the cluster that has in_cluster: true; narrow another with its own `namespaces`" -}}
{{- end -}}
{{- end -}}
