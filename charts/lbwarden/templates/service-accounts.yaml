{{- range $component := list "webhook" "agent" }}
{{- $name := printf "%s-%s" (include "lbwarden.fullname" $) $component }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "lbwarden.metadata" (list $ $component) | nindent 2 }}
  {{- with (get $.Values $component).serviceAccountAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "lbwarden.clusterMetadata" (list $ $component) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $.Release.Namespace }}}
{{- if or (eq $component "agent") (eq $.Values.certificates.mode "selfManaged") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "lbwarden.metadata" (list $ $component) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
{{- end }}
