{{/*
The value `settings`, taken apart into YAML with three keys:
  config  the daemon's settings file
  env     a variable for each setting that refers to a Secret or a ConfigMap
  files   a projected volume's source for each such setting that names a file: kubeconfig, and those that end in _file
*/}}
{{- define "diagnoser.settings" -}}
{{- include "diagnoser.checkFleet" . -}}
{{- $config := deepCopy .Values.settings -}}
{{- if and (include "diagnoser.isInCluster" $config) $config.cluster_name (not $config.context) -}}
  {{- $_ := set $config "context" (deepCopy $config.cluster_name) -}}
{{- end -}}
{{- if and (include "diagnoser.usesSqlite" .) (not $config.database_url) -}}
  {{- $_ := set $config "database_url" "sqlite:////data/diagnoser.db" -}}
{{- end -}}
{{- if and .Values.ingress.enabled (not $config.public_url) -}}
  {{- $_ := set $config "public_url" (include "diagnoser.publicUrl" .) -}}
{{- end -}}
{{- with $limited := .Values.rbac.namespaces -}}
  {{- $own := $config -}}
  {{- with include "diagnoser.ownCluster" $ }}{{ $own = get $config.clusters . }}{{ end -}}
  {{- $scope := $own.namespaces | default $config.namespaces | default (uniq $limited) -}}
  {{- $_ := set $own "namespaces" $scope -}}
  {{- range ternary $scope list (and $.Values.rbac.create (kindIs "slice" $scope)) -}}
    {{- if not (has . $limited) }}{{ fail (printf "settings.namespaces has %s, which rbac.namespaces lacks" .) }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- if .Values.rules -}}
  {{- if $config.rules }}{{ fail "give either the value rules or settings.rules, which names a folder of your own" }}{{ end -}}
  {{- $_ := set $config "rules" "/etc/diagnoser-rules" -}}
{{- end -}}
{{- $examples := dict -}}
{{- range .Files.Get "files/checks.yaml" | fromYamlArray }}{{ $_ := set $examples .name . }}{{ end -}}
{{- range uniq .Values.exampleChecks -}}
  {{- $example := get $examples . | required (printf "exampleChecks: %s is none of %s" . (keys $examples | sortAlpha | join ", ")) -}}
  {{- $_ := set $config "checks" (append ($config.checks | default list) $example) -}}
{{- end -}}
{{- $parts := dict "config" $config "env" list "files" list -}}
{{- include "diagnoser.takeReferences" (dict "section" $config "path" list "parts" $parts) -}}
{{- toYaml $parts -}}
{{- end -}}

{{/* Walks one section, and changes it and `parts` in place. */}}
{{- define "diagnoser.takeReferences" -}}
{{- range $key, $value := .section -}}
  {{- $path := append $.path $key -}}
  {{- if not (kindIs "map" $value) -}}
  {{- else if not (or $value.secretKeyRef $value.configMapKeyRef) -}}
    {{- include "diagnoser.takeReferences" (dict "section" $value "path" $path "parts" $.parts) -}}
  {{- else if or (hasSuffix "_file" $key) (eq $key "kubeconfig") -}}
    {{- $file := regexReplaceAll "[^\\w.-]" (join "." $path) "_" -}}
    {{- $source := include "diagnoser.projection" (list $value $file) | fromYaml -}}
    {{- $_ := set $.parts "files" (append $.parts.files $source) -}}
    {{- $_ := set $.section $key (print "/etc/diagnoser/" $file) -}}
  {{- else -}}
    {{- $name := regexReplaceAll "\\W" (print "DIAGNOSER_" (join "__" $path) | upper) "_" -}}
    {{- $_ := set $.parts "env" (append $.parts.env (dict "name" $name "valueFrom" $value)) -}}
    {{- /* The key stays, since a variable's name cannot spell a header such as X-Scope-OrgID. */ -}}
    {{- $_ := set $.section $key "" -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* Takes (list REFERENCE FILE_NAME). */}}
{{- define "diagnoser.projection" -}}
{{- $reference := first . -}}
{{- $selector := $reference.secretKeyRef | default $reference.configMapKeyRef -}}
{{ ternary "secret" "configMap" (hasKey $reference "secretKeyRef") }}:
  name: {{ $selector.name | quote }}
  items:
    - key: {{ $selector.key | quote }}
      path: {{ last . | quote }}
{{- end -}}

{{/* "true" or nothing. A URL that the chart cannot see is taken to be PostgreSQL's. */}}
{{- define "diagnoser.usesSqlite" -}}
{{- $url := .Values.settings.database_url | default "sqlite" -}}
{{- range .Values.extraEnv -}}
  {{- if eq .name "DIAGNOSER_DATABASE_URL" }}{{ $url = .valueFrom | default .value | default $url }}{{ end -}}
{{- end -}}
{{- if hasPrefix "sqlite" (toString $url | trim | lower) }}true{{ end -}}
{{- end -}}

{{/* Where people reach the pages; with no better address, through the port-forward in the notes. */}}
{{- define "diagnoser.publicUrl" -}}
{{- $given := .Values.settings.public_url -}}
{{- $ingress := .Values.ingress -}}
{{- if and $given (kindIs "string" $given) -}}
{{ trimSuffix "/" $given }}
{{- else if $ingress.enabled -}}
http{{ if $ingress.tlsSecretName }}s{{ end }}://{{ required "ingress.host is needed for an Ingress" $ingress.host }}
{{- else -}}
http://localhost:8080
{{- end -}}
{{- end -}}
