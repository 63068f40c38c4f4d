{{- if and .Values.rbac.create (include "diagnoser.readsOwnCluster" .) -}}
{{- $limited := .Values.rbac.namespaces | default list | uniq -}}

{{- /* Even `get` on exec, attach, portforward or proxy opens a connection into a pod or a node. */ -}}
{{- range $rule := .Values.rbac.extraRules -}}
  {{- range $rule.resources -}}
    {{- $forbidden := regexMatch "^(secrets|\\*|.*/(exec|attach|portforward|proxy))$" . -}}
    {{- if or (has "*" $rule.apiGroups) (and (has "" $rule.apiGroups) $forbidden) -}}
      {{- fail (printf "rbac.extraRules would open Secrets, pods or nodes through %q in the groups %q; name what to read" . $rule.apiGroups) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- $rules := list -}}
{{- range ternary (list "rules" "addon-rules") (list "rules") .Values.rbac.addons -}}
  {{- $file := $.Files.Get (printf "files/%s.yaml" .) | fromYaml -}}
  {{- $rules = concat $rules $file.namespaced (ternary $file.cluster list (empty $limited)) -}}
{{- end -}}
{{- $kind := ternary "ClusterRole" "Role" (empty $limited) -}}

{{- range $namespace := $limited | default (list "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- include "diagnoser.rbacMetadata" (list $ $namespace) | nindent 2 }}
rules:
  {{- range concat $rules $.Values.rbac.extraRules }}
  - apiGroups: {{ toJson .apiGroups }}
    resources: {{ toJson .resources }}
    verbs: {{ .verbs | default (list "get" "list" "watch") | toJson }}
  {{- end }}
  {{- with $namespace }}
  # A Role can grant its own Namespace, whose annotations hold the opt-outs.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [{{ quote . }}]
    verbs: [get]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- include "diagnoser.rbacMetadata" (list $ $namespace) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ include "diagnoser.clusterWideName" $ | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "diagnoser.serviceAccountName" $ | quote }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}

{{- define "diagnoser.rbacMetadata" -}}
name: {{ include "diagnoser.clusterWideName" (first .) | quote }}
{{- with last . }}
namespace: {{ quote . }}
{{- end }}
labels:
  {{- include "diagnoser.labels" (first .) | nindent 2 }}
{{- end }}
