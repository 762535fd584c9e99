# With no shell to pass an id along, the pod's own id is the request id by which the order is found.
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "tandem.name" . }}-test
  namespace: {{ .Release.Namespace | quote }}
  {{- $metadata := include "tandem.podMetadata" (list . "test") | fromYaml }}
  {{- merge (dict "annotations" (dict "helm.sh/hook" "test")) $metadata | toYaml | nindent 2 }}
spec:
  {{- include "tandem.pod" . | nindent 2 }}
  restartPolicy: Never
  initContainers:
    - name: stock
      args: [stock, set, helm-test, "100", --force, --reason=helm test]
      {{- include "tandem.cliContainer" . | nindent 6 }}
    - name: place
      args:
        - order
        - create
        - helm-test:1@1.00
        - --currency=EUR
        - --customer=helm-test
        - --payment-window=5m
        - --request-id=$(POD_UID)
      {{- include "tandem.cliContainer" . | nindent 6 }}
        - { name: POD_UID, valueFrom: { fieldRef: { fieldPath: metadata.uid } } }
  containers:
    - name: cancel
      args: [order, cancel, --placed-by=$(POD_UID), --reason=helm test]
      {{- include "tandem.cliContainer" . | nindent 6 }}
        - { name: POD_UID, valueFrom: { fieldRef: { fieldPath: metadata.uid } } }
  {{- include "tandem.cliVolumes" (list . "helm-test") | nindent 2 }}
