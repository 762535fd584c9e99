# The chart's defaults, pauses included, but small enough for one node with two cores.
order:
  resources: { requests: { cpu: 50m } }
  # So that the one client moves between pods while the test lasts.
  maxConnectionAge: 2s
inventory:
  resources: { requests: { cpu: 50m } }
postgres:
  caSecret: postgres
networkPolicy:
  enabled: true
  callers: [{ podSelector: { matchLabels: { app: toolbox } } }]
  # The test reads metrics through the API server.
  scrapers: [{ ipBlock: { cidr: 0.0.0.0/0 } }]
