{{- if .Values.audit.enabled }}
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "tandem.metadata" (list . "audit") | nindent 2 }}
spec:
  schedule: {{ quote .Values.audit.schedule }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: {{ int .Values.audit.deadlineSeconds }}
      backoffLimit: 2
      # A second run would find the same disagreements. An unreachable service is worth another try.
      podFailurePolicy:
        rules:
          - action: FailJob
            onExitCodes: { containerName: audit, operator: In, values: [1, 2] }
      template:
        metadata:
          {{- include "tandem.podMetadata" (list . "audit") | nindent 10 }}
        spec:
          {{- include "tandem.pod" . | nindent 10 }}
          restartPolicy: Never
          containers:
            - name: audit
              args:
                - audit
                {{- range .Values.audit.ignore }}
                - {{ print "--ignore=" . | replace "$" "$$" | quote }}
                {{- end }}
              {{- include "tandem.cliContainer" . | nindent 14 }}
          {{- include "tandem.cliVolumes" (list . "audit") | nindent 10 }}
{{- end }}
