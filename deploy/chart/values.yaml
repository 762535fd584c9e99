# docs/deploy.md explains every setting.

image:
  repository: tandem
  tag: "" # the chart's appVersion
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

order:
  replicas: 2
  database: { secretName: tandem-database, key: url }
  service: { type: ClusterIP, port: 50051, annotations: {} }
  # Long enough for every node to stop sending new connections to the pod.
  preStopSeconds: 5
  retention: 30d
  maxInFlight: 4096
  maxConnectionAge: 5m
  threads: 1
  resources:
    requests: { cpu: 500m, memory: 128Mi }
    limits: { memory: 1Gi }
  autoscaling: { enabled: false, minReplicas: 2, maxReplicas: 6, targetCPUPercent: 80 }
  maxUnavailable: 1
  topologySpread:
    kubernetes.io/hostname: ScheduleAnyway
    topology.kubernetes.io/zone: ScheduleAnyway
  affinity: {}
  extraEnv: []

inventory:
  replicas: 2
  database: { secretName: tandem-database, key: url }
  service: { type: ClusterIP, port: 50052, annotations: {} }
  # order-svc finds these pods through DNS, whose answers many clusters cache for 30 s. An old pod
  # has to serve until its successors are known.
  preStopSeconds: 35
  retention: 30d
  maxInFlight: 4096
  maxConnectionAge: 5m
  threads: 1
  resources:
    requests: { cpu: 500m, memory: 128Mi }
    limits: { memory: 1Gi }
  autoscaling: { enabled: false, minReplicas: 2, maxReplicas: 6, targetCPUPercent: 80 }
  maxUnavailable: 1
  topologySpread:
    kubernetes.io/hostname: ScheduleAnyway
    topology.kubernetes.io/zone: ScheduleAnyway
  affinity: {}
  extraEnv: []

postgres:
  sslMode: verify-full
  caSecret: ""

# Instead of PostgreSQL: a file on a volume for each service, and one replica of each.
sqlite:
  enabled: false
  size: 10Gi
  storageClass: ""

tokens:
  existingSecret: ""
  callers:
    admin: { roles: [admin] }

tls:
  enabled: true
  existingSecret: ""
  extraNames: []

audit:
  enabled: true
  schedule: "17 3 * * *"
  deadlineSeconds: 3600
  ignore: []
  resources:
    requests: { cpu: 100m, memory: 64Mi }
    limits: { memory: 1Gi }

otlp:
  endpoint: ""
  protocol: grpc
  sampleRatio: 0.01

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

alerts:
  enabled: false
  labels: {}

networkPolicy:
  enabled: false
  callers: []
  scrapers: []
  egress: []

pods:
  labels: {}
  annotations: {}
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    fsGroup: 10001
    seccompProfile: { type: RuntimeDefault }

logFilter: warn,tandem=info
listenHost: 0.0.0.0
clusterDomain: cluster.local
fullnameOverride: ""
