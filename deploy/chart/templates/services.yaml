{{- range $service := list "order" "inventory" }}
{{- $values := get $.Values $service }}
{{- $this := list $ $service }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tandem.metadata" $this | nindent 2 }}
  {{- with $values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $values.service.type }}
  selector:
    {{- include "tandem.selector" $this | nindent 4 }}
  ports:
    - name: grpc
      port: {{ $values.service.port }}
      targetPort: grpc
      appProtocol: {{ ternary "tls" "grpc" $.Values.tls.enabled }}
---
# One address for each ready pod, for clients that balance their own calls and for Prometheus.
# The admin port is only here, so that no load balancer ever publishes it.
apiVersion: v1
kind: Service
metadata:
  {{- include "tandem.metadata" (list $ (print $service "-headless")) | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "tandem.selector" $this | nindent 4 }}
  ports:
    - name: grpc
      port: {{ include "tandem.port" $service }}
      appProtocol: {{ ternary "tls" "grpc" $.Values.tls.enabled }}
    - { name: admin, port: 9090, appProtocol: http }
{{- end }}
