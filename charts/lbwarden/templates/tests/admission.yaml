{{- $name := printf "%s-test" (include "lbwarden.fullname" .) }}
{{- $namespace := .Values.test.namespace }}
{{- /* The release's own namespace is never validated. */}}
{{- if eq $namespace .Release.Namespace }}{{ $namespace = "kube-public" }}{{ end }}
{{- $hook := dict "helm.sh/hook" "test" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $early := merge (dict "helm.sh/hook-weight" "-1") $hook | toJson }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "lbwarden.metadata" (list . "test") | nindent 2 }}
  annotations: {{ $early }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: {{ quote $namespace }}
  {{- include "lbwarden.clusterMetadata" (list . "test") | nindent 2 }}
  annotations: {{ $early }}
rules:
  # A server-side apply creates by name, so the right can be limited to that name.
  - apiGroups: [""]
    resources: [services]
    resourceNames: [lbwarden-helm-test]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: {{ quote $namespace }}
  {{- include "lbwarden.clusterMetadata" (list . "test") | nindent 2 }}
  annotations: {{ $early }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: v1
kind: Pod
metadata:
  {{- include "lbwarden.metadata" (list . "test") | nindent 2 }}
  annotations: {{ toJson $hook }}
spec:
  serviceAccountName: {{ $name }}
  restartPolicy: Never
  {{- include "lbwarden.podBasics" . | nindent 2 }}
  {{- with include "lbwarden.scheduling" (pick .Values.webhook "nodeSelector" "tolerations") | trim }}
  {{- . | nindent 2 }}
  {{- end }}
  containers:
    - name: test
      {{- include "lbwarden.containerBasics" . | nindent 6 }}
      command:
        - node
        - --input-type=module
        - --eval
        - |
          {{- .Files.Get "files/helm-test.js" | trim | nindent 10 }}
      env:
        - {name: TARGET_NAMESPACE, value: {{ quote $namespace }}}
        - {name: SERVICE_ACCOUNT_DIR, value: /var/run/secrets/kubernetes.io/serviceaccount}
      resources:
        requests: {cpu: 10m, memory: 64Mi}
        limits: {memory: 128Mi}
