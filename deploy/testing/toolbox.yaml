# A caller inside the cluster, with the administrator's token. The test runs `tandem` in it.
apiVersion: v1
kind: Pod
metadata:
  name: toolbox
  labels: { app: toolbox }
spec:
  shareProcessNamespace: true
  securityContext:
    runAsNonRoot: true
    seccompProfile: { type: RuntimeDefault }
  containers:
    - name: toolbox
      image: TOOLBOX_IMAGE
      command: [sleep, infinity]
      env:
        - { name: TANDEM_ORDERS_URL, value: "https://tandem-order:50051" }
        - { name: TANDEM_INVENTORY_URL, value: "https://tandem-inventory:50052" }
        - { name: TANDEM_TLS_CA, value: /tls/ca.crt }
        - { name: TANDEM_TOKEN, valueFrom: { secretKeyRef: { name: tandem-token-admin, key: token } } }
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: { drop: [ALL] }
      resources:
        requests: { cpu: 100m }
      volumeMounts:
        - { name: data, mountPath: /data }
        - { name: tls, mountPath: /tls }
  volumes:
    - { name: data, emptyDir: {} }
    - { name: tls, secret: { secretName: tandem-tls, items: [{ key: ca.crt, path: ca.crt }] } }
