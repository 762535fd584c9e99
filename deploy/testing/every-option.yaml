# Turns on whatever the defaults leave off, for linting.
image:
  digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
  pullSecrets: [registry]
order:
  autoscaling: { enabled: true }
  service: { type: LoadBalancer, port: 443, annotations: { example.com/internal: "true" } }
  extraEnv: [{ name: OTEL_BSP_MAX_QUEUE_SIZE, value: "4096" }]
inventory:
  autoscaling: { enabled: true }
  affinity:
    nodeAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - { weight: 1, preference: { matchExpressions: [{ key: pool, operator: Exists }] } }
postgres: { caSecret: database-ca }
tokens: { existingSecret: my-tokens }
tls: { existingSecret: my-tls }
audit: { ignore: [MUG] }
otlp: { endpoint: "http://collector:4317" }
serviceMonitor: { enabled: true, labels: { release: prometheus } }
alerts: { enabled: true, labels: { release: prometheus } }
networkPolicy:
  enabled: true
  callers: [{ podSelector: { matchLabels: { app: shop } } }]
  scrapers: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: monitoring } } }]
  egress: [{ ports: [{ port: 5432 }, { port: 4317 }] }]
pods:
  labels: { team: shop }
  annotations: { example.com/owner: shop }
  nodeSelector: { kubernetes.io/os: linux }
  tolerations: [{ key: pool, operator: Exists }]
  priorityClassName: shop
