{{- /* Refusals that take more than one value to decide. This file makes no object. */}}
{{- range $service := list "order" "inventory" }}
  {{- $values := get $.Values $service }}
  {{- if $.Values.sqlite.enabled }}
    {{- if or (gt (int $values.replicas) 1) $values.autoscaling.enabled }}
      {{- fail (printf "SQLite allows one replica: set %s.replicas=1 with no autoscaling, or use PostgreSQL" $service) }}
    {{- end }}
  {{- else }}
    {{- $secret := lookup "v1" "Secret" $.Release.Namespace $values.database.secretName }}
    {{- if dig "data" $values.database.key "" $secret | b64dec | hasPrefix "sqlite:" }}
      {{- fail (printf "the Secret %s names a SQLite file, which replicas cannot share: give it a PostgreSQL URL, or set sqlite.enabled" $values.database.secretName) }}
    {{- end }}
  {{- end }}
  {{- if gt (int $values.autoscaling.minReplicas) (int $values.autoscaling.maxReplicas) }}
    {{- fail (printf "%s.autoscaling.minReplicas is above its maxReplicas" $service) }}
  {{- end }}
{{- end }}
{{- if and .Values.tokens.existingSecret (omit (.Values.tokens.callers | default dict) "admin") }}
  {{- fail "tokens.callers has no effect with tokens.existingSecret: list the callers in that Secret's tokens.toml" }}
{{- end }}
