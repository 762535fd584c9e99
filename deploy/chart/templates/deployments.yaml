{{- range $service := list "order" "inventory" }}
{{- $values := get $.Values $service }}
{{- $this := list $ $service }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tandem.metadata" $this | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tandem.metadata" $this | nindent 2 }}
spec:
  {{- if not $values.autoscaling.enabled }}
  replicas: {{ $values.replicas }}
  {{- end }}
  strategy:
    {{- if $.Values.sqlite.enabled }}
    type: Recreate
    {{- else }}
    type: RollingUpdate
    rollingUpdate: { maxUnavailable: 0, maxSurge: 25% }
    {{- end }}
  selector:
    matchLabels:
      {{- include "tandem.selector" $this | nindent 6 }}
  template:
    metadata:
      {{- include "tandem.podMetadata" $this | nindent 6 }}
    spec:
      {{- include "tandem.pod" $ | nindent 6 }}
      serviceAccountName: {{ include "tandem.name" $ }}-{{ $service }}
      # After the pause, draining calls and flushing spans take 18 s at worst.
      terminationGracePeriodSeconds: {{ add $values.preStopSeconds 25 }}
      {{- if eq $service "order" }}
      # Inventory's full name is looked up each second. This skips the search domains for it.
      dnsConfig:
        options: [{ name: ndots, value: "4" }]
      {{- end }}
      {{- with $values.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        {{- range $key, $whenUnsatisfiable := $values.topologySpread }}
        - topologyKey: {{ $key }}
          whenUnsatisfiable: {{ $whenUnsatisfiable }}
          maxSkew: 1
          # Pods that a rollout is about to remove do not count.
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "tandem.selector" $this | nindent 14 }}
        {{- end }}
      containers:
        - name: {{ $service }}-svc
          {{- include "tandem.container" $ | nindent 10 }}
            {{- if $.Values.sqlite.enabled }}
            - { name: data, mountPath: /data }
            {{- end }}
          command: [{{ $service }}-svc]
          env:
            {{- include "tandem.environment" $this | nindent 12 }}
          ports:
            - { name: grpc, containerPort: {{ include "tandem.port" $service }} }
            - { name: admin, containerPort: 9090 }
          resources:
            {{- toYaml $values.resources | nindent 12 }}
          # Only readiness asks about the database, so neither an outage nor a migration restarts a pod.
          startupProbe:
            httpGet: { port: admin, path: /healthz }
            periodSeconds: 1
            timeoutSeconds: 3
            failureThreshold: 60
          readinessProbe:
            httpGet: { port: admin, path: /readyz }
            periodSeconds: 2
            timeoutSeconds: 3
            failureThreshold: 3
          livenessProbe:
            httpGet: { port: admin, path: /healthz }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          lifecycle:
            preStop:
              sleep: { seconds: {{ $values.preStopSeconds }} }
      volumes:
        # The services reload these files, so a change needs no restart.
        - name: credentials
          projected:
            sources:
              - secret:
                  name: {{ include "tandem.tokensSecret" $ }}
                  items:
                    - { key: tokens.toml, path: tokens.toml }
                    {{- if eq $service "order" }}
                    - { key: order-svc, path: token }
                    {{- end }}
              {{- if $.Values.tls.enabled }}
              - secret:
                  name: {{ include "tandem.tlsSecret" $ }}
                  items:
                    - { key: tls.crt, path: tls.crt }
                    - { key: tls.key, path: tls.key }
                    - { key: ca.crt, path: ca.crt }
              {{- end }}
              {{- with $.Values.postgres.caSecret }}
              - secret:
                  name: {{ quote . }}
                  items: [{ key: ca.crt, path: postgres-ca.crt }]
              {{- end }}
        {{- if $.Values.sqlite.enabled }}
        - name: data
          persistentVolumeClaim: { claimName: {{ include "tandem.name" $ }}-{{ $service }} }
        {{- end }}
{{- end }}
