{{- $name := include "tandem.name" . }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- merge (include "tandem.metadata" (list . "metrics") | fromYaml) (pick .Values.serviceMonitor "labels") | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "tandem.releaseSelector" . | nindent 6 }}
  endpoints:
    - port: admin
      interval: {{ .Values.serviceMonitor.interval }}
      relabelings:
        - sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component]
          targetLabel: job
          replacement: {{ $name }}-$1
{{- end }}
{{- if .Values.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- merge (include "tandem.metadata" (list . "alerts") | fromYaml) (pick .Values.alerts "labels") | toYaml | nindent 2 }}
spec:
  {{- /* Narrowed to this release, so that two releases do not raise each other's alerts. */}}
  {{- $scope := printf `{namespace="%s", ${1}=~"%s-` .Release.Namespace $name }}
  {{- regexReplaceAll `\{(job|job_name)=~"tandem-` (.Files.Get "alerts.yaml") $scope | fromYaml | toYaml | nindent 2 }}
{{- end }}
