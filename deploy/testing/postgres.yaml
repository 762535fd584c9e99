# The pod only sleeps, so that the test decides when the server in it stops and starts.
apiVersion: v1
kind: Pod
metadata:
  name: postgres
  labels: { app: postgres }
spec:
  # Gives the pod a first process that reaps the server.
  shareProcessNamespace: true
  securityContext:
    runAsNonRoot: true
    fsGroup: 10001
    seccompProfile: { type: RuntimeDefault }
  containers:
    - name: postgres
      image: TOOLBOX_IMAGE
      command: [sleep, infinity]
      env: [{ name: PGDATA, value: /data/postgres }]
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: { drop: [ALL] }
      resources:
        requests: { cpu: 200m }
      volumeMounts:
        - { name: data, mountPath: /data }
        - { name: secret, mountPath: /secret }
  volumes:
    - { name: data, emptyDir: {} }
    - { name: secret, secret: { secretName: postgres, defaultMode: 0440 } }
---
apiVersion: v1
kind: Service
metadata:
  name: postgres
spec:
  selector: { app: postgres }
  ports: [{ port: 5432 }]
