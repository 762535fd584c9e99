{{- if not .Values.tokens.existingSecret }}
{{- $name := include "tandem.name" . }}
{{- $own := dict
  "order-svc" (dict "roles" (list "order-service"))
  "audit" (dict "roles" (list "read"))
  "helm-test" (dict "roles" (list "checkout" "warehouse")) }}
{{- range $caller, $_ := .Values.tokens.callers }}
  {{- if hasKey $own $caller }}
    {{- fail (printf "tokens.callers.%s: the chart uses that name itself" $caller) }}
  {{- end }}
{{- end }}

{{- /* A token that is already in the cluster is kept. */}}
{{- $entries := list }}
{{- $data := dict }}
{{- range $caller, $settings := merge dict $own (.Values.tokens.callers | default dict) }}
{{- $hash := $settings.sha256 }}
{{- if not $hash }}
{{- $token := print "tandem_" (randAlphaNum 43) | b64enc }}
{{- if hasKey $own $caller }}
{{- $token = lookup "v1" "Secret" $.Release.Namespace (print $name "-tokens") | dig "data" $caller $token }}
{{- $_ := set $data $caller $token }}
{{- else }}
{{- $token = lookup "v1" "Secret" $.Release.Namespace (print $name "-token-" $caller) | dig "data" "token" $token }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-token-{{ $caller }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "tandem.labels" (list $ "tokens") | nindent 4 }}
data:
  token: {{ $token }}
{{- end }}
{{- $hash = b64dec $token | sha256sum }}
{{- end }}
{{- $entries = printf "[[token]]\ncaller = %q\nroles = %s\nsha256 = %q\n" $caller (toJson $settings.roles) $hash | append $entries }}
{{- end }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "tandem.metadata" (list . "tokens") | nindent 2 }}
data:
  tokens.toml: {{ join "\n" $entries | b64enc }}
  {{- toYaml $data | nindent 2 }}
{{- end }}
