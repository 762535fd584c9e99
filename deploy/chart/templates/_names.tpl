{{/* Short enough that "-inventory-headless" still fits in a DNS label. */}}
{{- define "tandem.name" -}}
{{- $name := ternary .Release.Name (print .Release.Name "-tandem") (contains "tandem" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 44 | trimSuffix "-" -}}
{{- end }}

{{- define "tandem.releaseSelector" -}}
app.kubernetes.io/name: tandem
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes (list $ COMPONENT), as do the next two. */}}
{{- define "tandem.selector" -}}
{{ include "tandem.releaseSelector" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "tandem.labels" -}}
{{- $ := first . -}}
{{ include "tandem.selector" . }}
app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $.Release.Service }}
helm.sh/chart: {{ print $.Chart.Name "-" $.Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "tandem.metadata" -}}
{{- $ := first . -}}
name: {{ include "tandem.name" $ }}-{{ last . }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- include "tandem.labels" . | nindent 2 }}
{{- end }}

{{/* Takes (list $ SUFFIX), and gives the full name of that Service. */}}
{{- define "tandem.host" -}}
{{- $ := first . -}}
{{ include "tandem.name" $ }}-{{ last . }}.{{ $.Release.Namespace }}.svc.{{ $.Values.clusterDomain }}
{{- end }}

{{- define "tandem.scheme" -}}
{{ ternary "https" "http" .Values.tls.enabled }}
{{- end }}

{{/* Takes (list $ SERVICE). */}}
{{- define "tandem.url" -}}
{{- $ := first . -}}
{{ include "tandem.scheme" $ }}://{{ include "tandem.host" . }}:{{ (get $.Values (last .)).service.port }}
{{- end }}

{{/* Takes SERVICE, and gives the port that its pods listen on. */}}
{{- define "tandem.port" -}}
{{ get (dict "order" 50051 "inventory" 50052) . }}
{{- end }}

{{- define "tandem.tlsSecret" -}}
{{ .Values.tls.existingSecret | default (print (include "tandem.name" .) "-tls") }}
{{- end }}

{{- define "tandem.tokensSecret" -}}
{{ .Values.tokens.existingSecret | default (print (include "tandem.name" .) "-tokens") }}
{{- end }}
