{{- if .Values.sqlite.enabled }}
{{- range $service := list "order" "inventory" }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "tandem.metadata" (list $ $service) | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with $.Values.sqlite.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: { storage: {{ $.Values.sqlite.size }} }
{{- end }}
{{- end }}
