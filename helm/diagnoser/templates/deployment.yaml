{{- $settings := include "diagnoser.settings" . | fromYaml -}}
{{- $sqlite := include "diagnoser.usesSqlite" . -}}
{{- $selector := include "diagnoser.selectorLabels" . | fromYaml -}}
{{- if and $sqlite (gt (int .Values.replicaCount) 1) -}}
  {{- fail "replicaCount above 1 needs PostgreSQL in settings.database_url: replicas cannot share SQLite" -}}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "diagnoser.metadata" (list . dict) | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  strategy:
    {{- if $sqlite }}
    type: Recreate
    {{- else }}
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "diagnoser.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        checksum/settings: {{ toYaml $settings.config | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "diagnoser.serviceAccountName" . | quote }}
      automountServiceAccountToken: {{ include "diagnoser.readsOwnCluster" . | default "false" }}
      # A Service named diagnoser would set variables that look like settings.
      enableServiceLinks: false
      # The daemon gives its runs 20 seconds to finish.
      terminationGracePeriodSeconds: 40
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range . }}
        {{- $own := .labelSelector | default (dict "matchLabels" $selector) }}
        {{- list (set (deepCopy .) "labelSelector" $own) | toYaml | nindent 8 }}
        {{- end }}
      {{- end }}
      {{- if .Values.extraCAs }}
      # Clients take one file of authorities, so the private ones are joined to the public ones.
      initContainers:
        - name: trust
          {{- include "diagnoser.container" . | nindent 10 }}
          command:
            - sh
            - -ec
            - for file in "$(python -m certifi)" /authorities/*.pem; do cat "$file"; echo; done > /trust/bundle.pem
          volumeMounts:
            - {name: authorities, mountPath: /authorities, readOnly: true}
            - {name: trust, mountPath: /trust}
      {{- end }}
      containers:
        - name: diagnoser
          {{- include "diagnoser.container" . | nindent 10 }}
          args: [serve, --host, {{ quote .Values.listenAddress }}, --port, "8080"]
          ports:
            - {name: http, containerPort: 8080, protocol: TCP}
          env:
            - {name: DIAGNOSER_CONFIG, value: /etc/diagnoser/settings.yaml}
            {{- if .Values.extraCAs }}
            - {name: SSL_CERT_FILE, value: /trust/bundle.pem}
            - {name: REQUESTS_CA_BUNDLE, value: /trust/bundle.pem}
            {{- end }}
            {{- with $url := .Values.proxy.url }}
            {{- range list "HTTP_PROXY" "HTTPS_PROXY" }}
            - {{ dict "name" . (ternary "valueFrom" "value" (kindIs "map" $url)) $url | toJson }}
            {{- end }}
            - name: NO_PROXY
              value: {{ concat (list "localhost" "127.0.0.1" ".svc" ".cluster.local") $.Values.proxy.noProxy | join "," | quote }}
            {{- end }}
            {{- with concat $settings.env .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          # Up to ten minutes, for a migration or a starved node.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 10
            timeoutSeconds: 8
            failureThreshold: 3
          volumeMounts:
            - {name: settings, mountPath: /etc/diagnoser, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.rules }}
            - {name: rules, mountPath: /etc/diagnoser-rules, readOnly: true}
            {{- end }}
            {{- if $sqlite }}
            - {name: data, mountPath: /data}
            {{- end }}
            {{- if .Values.extraCAs }}
            - {name: trust, mountPath: /trust, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: settings
          projected:
            sources:
              - secret:
                  name: {{ include "diagnoser.fullname" . }}-settings
              {{- with $settings.files }}
              {{- toYaml . | nindent 14 }}
              {{- end }}
        - {name: tmp, emptyDir: {}}
        {{- if .Values.rules }}
        - name: rules
          configMap:
            name: {{ include "diagnoser.fullname" . }}-rules
        {{- end }}
        {{- if and $sqlite .Values.persistence.enabled }}
        - name: data
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default (include "diagnoser.fullname" .) | quote }}
        {{- else if $sqlite }}
        - {name: data, emptyDir: {}}
        {{- end }}
        {{- with .Values.extraCAs }}
        - {name: trust, emptyDir: {}}
        - name: authorities
          projected:
            sources:
              {{- range $position, $reference := . }}
              - {{ include "diagnoser.projection" (list $reference (printf "%d.pem" $position)) | indent 16 | trim }}
              {{- end }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}

{{- define "diagnoser.container" -}}
image: {{ include "diagnoser.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  {{- toYaml .Values.securityContext | nindent 2 }}
resources:
  {{- toYaml .Values.resources | nindent 2 }}
{{- end }}
