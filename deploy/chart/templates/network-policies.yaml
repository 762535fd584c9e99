{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- range $service := list "order" "inventory" }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "tandem.metadata" (list $ $service) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "tandem.selector" (list $ $service) | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  ingress:
    - ports: [{ port: grpc }]
      from:
        - podSelector:
            matchLabels:
              {{- include "tandem.releaseSelector" $ | nindent 14 }}
        {{- with $policy.callers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    {{- with $policy.scrapers }}
    - ports: [{ port: admin }]
      from:
        {{- toYaml . | nindent 8 }}
    {{- end }}
  {{- with $policy.egress }}
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    {{- if eq $service "order" }}
    - ports: [{ port: {{ include "tandem.port" "inventory" }} }]
      to:
        - podSelector:
            matchLabels:
              {{- include "tandem.selector" (list $ "inventory") | nindent 14 }}
    {{- end }}
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
