{{/* Takes (list $ SERVICE), and gives its container's variables. */}}
{{- define "tandem.environment" -}}
{{- $ := first . -}}
{{- $service := last . -}}
{{- $values := get $.Values $service -}}
- { name: TANDEM_LISTEN, value: "{{ $.Values.listenHost }}:{{ include "tandem.port" $service }}" }
- { name: TANDEM_ADMIN_LISTEN, value: "{{ $.Values.listenHost }}:9090" }
- { name: TANDEM_TOKENS_FILE, value: /etc/tandem/tokens.toml }
- { name: TANDEM_RETENTION, value: {{ quote $values.retention }} }
- { name: TANDEM_MAX_IN_FLIGHT, value: "{{ int $values.maxInFlight }}" }
- { name: TANDEM_MAX_CONNECTION_AGE, value: {{ quote $values.maxConnectionAge }} }
- { name: TANDEM_THREADS, value: "{{ int $values.threads }}" }
- { name: RUST_LOG, value: {{ quote $.Values.logFilter }} }

{{- if $.Values.sqlite.enabled }}
- { name: TANDEM_DATABASE_URL, value: "sqlite:///data/{{ $service }}.db" }
- { name: SQLITE_TMPDIR, value: /data }
{{- else }}
- name: TANDEM_DATABASE_URL
  valueFrom:
    secretKeyRef: { name: {{ quote $values.database.secretName }}, key: {{ quote $values.database.key }} }
- { name: PGSSLMODE, value: {{ $.Values.postgres.sslMode }} }
{{- if $.Values.postgres.caSecret }}
- { name: PGSSLROOTCERT, value: /etc/tandem/postgres-ca.crt }
{{- end }}
{{- end }}

{{- if $.Values.tls.enabled }}
- { name: TANDEM_TLS_CERT, value: /etc/tandem/tls.crt }
- { name: TANDEM_TLS_KEY, value: /etc/tandem/tls.key }
{{- else }}
- { name: TANDEM_PLAINTEXT, value: "true" }
{{- end }}

{{- if eq $service "order" }}
- name: TANDEM_INVENTORY_URL
  value: {{ include "tandem.scheme" $ }}://{{ include "tandem.host" (list $ "inventory-headless") }}:{{ include "tandem.port" "inventory" }}
- { name: TANDEM_INVENTORY_TOKEN_FILE, value: /etc/tandem/token }
{{- if $.Values.tls.enabled }}
- { name: TANDEM_INVENTORY_TLS_CA, value: /etc/tandem/ca.crt }
{{- end }}
{{- end }}

{{- if $.Values.otlp.endpoint }}
- { name: POD_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
- { name: OTEL_EXPORTER_OTLP_ENDPOINT, value: {{ quote $.Values.otlp.endpoint }} }
- { name: OTEL_EXPORTER_OTLP_PROTOCOL, value: {{ $.Values.otlp.protocol }} }
- { name: OTEL_TRACES_SAMPLER, value: parentbased_traceidratio }
- { name: OTEL_TRACES_SAMPLER_ARG, value: {{ quote $.Values.otlp.sampleRatio }} }
- name: OTEL_RESOURCE_ATTRIBUTES
  value: k8s.namespace.name={{ $.Release.Namespace }},k8s.pod.name=$(POD_NAME)
{{- end }}

{{- with $values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end }}
