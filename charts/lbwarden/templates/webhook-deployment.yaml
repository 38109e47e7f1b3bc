{{- define "lbwarden.webhookPod" -}}
{{- $name := include "lbwarden.fullname" . -}}
{{- $secret := include "lbwarden.certificateSecret" . -}}
# After the delay, time for the longest review that the API server allows.
terminationGracePeriodSeconds: {{ add .Values.webhook.shutdownDelaySeconds 30 }}
ports:
  - {name: https, containerPort: {{ .Values.webhook.port }}}
args:
  - --port={{ .Values.webhook.port }}
  - --shutdown-delay-seconds={{ .Values.webhook.shutdownDelaySeconds }}
  - --webhook-configuration={{ $name }}
{{- if and (.Values.policy).customRules .Values.agent.ibm.subnets }}
  # Custom rules see the name and subnets that the agent will give a load balancer.
  - {{ printf "--installation=%s" .Values.installation | quote }}
  - {{ printf "--ibm-subnets=%s" (join "," .Values.agent.ibm.subnets) | quote }}
{{- end }}
{{- if eq .Values.certificates.mode "selfManaged" }}
  - --namespace={{ .Release.Namespace }}
  - --service-name={{ $name }}-webhook
  - --certificate-secret={{ $secret }}
{{- else }}
  - --tls-cert-file=/etc/lbwarden/tls/tls.crt
  - --tls-private-key-file=/etc/lbwarden/tls/tls.key
volumeMounts:
  - {name: tls, mountPath: /etc/lbwarden/tls, readOnly: true}
volumes:
  - name: tls
    secret: {secretName: {{ quote $secret }}}
{{- end }}
{{- end -}}

{{ include "lbwarden.deployment" (list . "webhook" (include "lbwarden.webhookPod" .)) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "lbwarden.metadata" (list . "webhook") | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "lbwarden.componentSelector" (list . "webhook") | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "lbwarden.metadata" (list . "webhook") | nindent 2 }}
spec:
  {{- with .Values.webhook.service.externalName }}
  type: ExternalName
  externalName: {{ quote . }}
  {{- else }}
  selector:
    {{- include "lbwarden.componentSelector" (list . "webhook") | nindent 4 }}
  {{- end }}
  ports:
    - {name: https, port: {{ .Values.webhook.service.port }}, targetPort: https}
