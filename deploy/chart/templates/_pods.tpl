{{/* Takes (list $ COMPONENT). */}}
{{- define "tandem.podMetadata" -}}
{{- $ := first . -}}
labels:
  {{- merge (include "tandem.selector" . | fromYaml) $.Values.pods.labels | toYaml | nindent 2 }}
{{- with $.Values.pods.annotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* What the spec of every pod starts with. */}}
{{- define "tandem.pod" -}}
automountServiceAccountToken: false
# These would add TANDEM_* variables of their own.
enableServiceLinks: false
securityContext:
  {{- toYaml .Values.pods.securityContext | nindent 2 }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $key, $value := pick .Values.pods "nodeSelector" "tolerations" "priorityClassName" }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{/* What every container starts with. */}}
{{- define "tandem.container" -}}
{{- $image := .Values.image -}}
image: {{ $image.repository }}:{{ $image.tag | default .Chart.AppVersion }}{{ with $image.digest }}@{{ . }}{{ end }}
imagePullPolicy: {{ $image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
volumeMounts:
  - { name: credentials, mountPath: /etc/tandem, readOnly: true }
{{- end }}

{{/* A container that runs `tandem`. It ends with `env`, so that variables can be added. */}}
{{- define "tandem.cliContainer" -}}
{{ include "tandem.container" . }}
command: [tandem]
resources:
  {{- toYaml .Values.audit.resources | nindent 2 }}
env:
  - { name: TANDEM_ORDERS_URL, value: {{ include "tandem.url" (list . "order") | quote }} }
  - { name: TANDEM_INVENTORY_URL, value: {{ include "tandem.url" (list . "inventory") | quote }} }
  - { name: TANDEM_TOKEN_FILE, value: /etc/tandem/token }
  - { name: TANDEM_RETRY_FOR, value: 1m }
  {{- if .Values.tls.enabled }}
  - { name: TANDEM_TLS_CA, value: /etc/tandem/ca.crt }
  {{- end }}
{{- end }}

{{/* Takes (list $ CALLER). The volume holds that caller's token and the authority, and no more. */}}
{{- define "tandem.cliVolumes" -}}
{{- $ := first . -}}
volumes:
  - name: credentials
    projected:
      sources:
        - secret:
            name: {{ include "tandem.tokensSecret" $ }}
            items: [{ key: {{ last . }}, path: token }]
        {{- if $.Values.tls.enabled }}
        - secret:
            name: {{ include "tandem.tlsSecret" $ }}
            items: [{ key: ca.crt, path: ca.crt }]
        {{- end }}
{{- end }}
