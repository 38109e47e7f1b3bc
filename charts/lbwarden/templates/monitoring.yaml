{{- $monitoring := .Values.monitoring }}
{{- if $monitoring.serviceMonitor.enabled }}
{{- range $component := list "webhook" "agent" }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "lbwarden.metadata" (list $ (printf "%s-metrics" $component)) | nindent 2 }}
    lbwarden.dev/job: lbwarden-{{ $component }}
spec:
  clusterIP: None
  selector:
    {{- include "lbwarden.componentSelector" (list $ $component) | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "lbwarden.metadata" (list . "metrics") | nindent 2 }}
    {{- with $monitoring.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  jobLabel: lbwarden.dev/job
  selector:
    matchLabels:
      {{- include "lbwarden.selectorLabels" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ $monitoring.serviceMonitor.interval }}
      # Our `namespace` label is the source's, not the pod's.
      honorLabels: true
{{- end }}
{{- if $monitoring.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "lbwarden.metadata" (list . "alerts") | nindent 2 }}
    {{- with $monitoring.alerts.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- .Files.Get "files/alerts.yaml" | trim | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "lbwarden.metadata" (list . "dashboard") | nindent 2 }}
    {{- with $monitoring.dashboard.labels }}{{ toYaml . | nindent 4 }}{{ end }}
data:
  lbwarden.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
