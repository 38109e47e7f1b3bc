apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "lbwarden.clusterMetadata" (list . "webhook") | nindent 2 }}
rules:
  {{- include "lbwarden.readUpstream" . | nindent 2 }}
  {{- if contains "backends" (toJson (.Values.policy).customRules) }}
  # A custom rule reads `backends`, which for a Service or a control plane are nodes.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
  {{- end }}
  # To keep caBundle right, and to switch the webhooks on after a first install.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ include "lbwarden.fullname" . }}]
    verbs: [get, list, watch, patch]
{{- if eq .Values.certificates.mode "selfManaged" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "lbwarden.metadata" (list . "webhook") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ include "lbwarden.certificateSecret" . }}]
    verbs: [get, list, watch, patch]
{{- end }}
