{{- if and .Values.tls.enabled (not .Values.tls.existingSecret) }}
{{- $name := include "tandem.name" . }}
{{- $days := 3650 }}

{{- /* localhost is for `kubectl port-forward`. */}}
{{- $names := append .Values.tls.extraNames "localhost" }}
{{- range $suffix := list "order" "order-headless" "inventory" "inventory-headless" }}
  {{- $short := print $name "-" $suffix }}
  {{- $inNamespace := print $short "." $.Release.Namespace }}
  {{- $names = concat $names (list $short $inNamespace (print $inNamespace ".svc") (include "tandem.host" (list $ $suffix))) }}
{{- end }}
{{- $namesHash := sortAlpha $names | join "," | sha256sum }}

{{- /* The authority is kept, so callers go on trusting a certificate that was issued again for new names. */}}
{{- $ca := (lookup "v1" "Secret" .Release.Namespace (print $name "-ca")).data }}
{{- if not $ca }}
  {{- $new := genCA (print $name "-ca") $days }}
  {{- $ca = dict "tls.crt" (b64enc $new.Cert) "tls.key" (b64enc $new.Key) }}
{{- end }}
{{- $stored := lookup "v1" "Secret" .Release.Namespace (print $name "-tls") }}
{{- $tls := $stored.data }}
{{- $sameNames := eq $namesHash (dig "metadata" "annotations" "checksum/names" "" $stored) }}
{{- $sameAuthority := eq (get $ca "tls.crt") (dig "data" "ca.crt" "" $stored) }}
{{- if not (and $sameNames $sameAuthority) }}
  {{- $new := buildCustomCert (get $ca "tls.crt") (get $ca "tls.key") | genSignedCert $name nil $names $days }}
  {{- $tls = dict "tls.crt" (b64enc $new.Cert) "tls.key" (b64enc $new.Key) "ca.crt" (get $ca "tls.crt") }}
{{- end }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "tandem.metadata" (list . "ca") | nindent 2 }}
data:
  {{- toYaml $ca | nindent 2 }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "tandem.metadata" (list . "tls") | nindent 2 }}
  annotations:
    checksum/names: {{ quote $namesHash }}
data:
  {{- toYaml $tls | nindent 2 }}
{{- end }}
