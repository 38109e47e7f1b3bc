{{/* RBAC rules that the agent needs only to manage or own load balancers. */}}
{{- define "lbwarden.agentWriteRules" -}}
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources:
    - awsclusters
    - awsclusters/status
    - ibmpowervsclusters
    - ibmpowervsclusters/status
    - ibmvpcclusters
    - ibmvpcclusters/status
  verbs: [patch]
- apiGroups: [hypershift.openshift.io]
  resources: [hostedcontrolplanes, hostedcontrolplanes/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [services/status]
  verbs: [patch]
# The node ports of a hosted control plane, and the policy that lets their traffic in.
- apiGroups: [""]
  resources: [services]
  verbs: [create, patch, delete]
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies]
  verbs: [get, list, create, patch, delete]
{{- if dig "externalDns" "enabled" false .Values.agent }}
- apiGroups: [externaldns.k8s.io]
  resources: [dnsendpoints]
  verbs: [get, create, patch]
{{- end }}
{{- end -}}

apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "lbwarden.clusterMetadata" (list . "agent") | nindent 2 }}
rules:
  {{- include "lbwarden.readUpstream" . | nindent 2 }}
  - apiGroups: [""]
    resources: [nodes, services]
    verbs: [get, list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch]
  - apiGroups: [lbwarden.dev]
    resources: [loadbalancersyncs]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [lbwarden.dev]
    resources: [loadbalancersyncs/status]
    verbs: [get, update, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [openreports.io]
    resources: [reports, clusterreports]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [wgpolicyk8s.io]
    resources: [policyreports, clusterpolicyreports]
    verbs: [get, list, watch, create, update, patch, delete]
  {{- if include "lbwarden.writeNamespaces" . }}
  # Cluster-wide even for a list of namespaces; the admission policy below keeps the agent to the list.
  {{- include "lbwarden.agentWriteRules" . | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "lbwarden.metadata" (list . "agent") | nindent 2 }}
rules:
  # RBAC cannot limit a create to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ include "lbwarden.fullname" . }}-agent]
    verbs: [get, update]
{{- /*
RoleBindings cannot confine the agent. One is deleted with its namespace before the agent has dropped its finalizers
there, so the namespace would never go away, and Helm cannot create one in a namespace that does not exist yet.
*/}}
{{- if eq (include "lbwarden.writeConfinement" .) "enforced" }}
{{- $name := printf "%s-agent" (include "lbwarden.fullname" .) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "lbwarden.clusterMetadata" (list . "agent") | nindent 2 }}
spec:
  failurePolicy: Fail
  # Helm 4 and Argo CD compare this field as a whole, so the API server's defaults are spelled out.
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      {{- range include "lbwarden.agentWriteRules" . | fromYamlArray }}
      - apiGroups: {{ toJson .apiGroups }}
        apiVersions: ["*"]
        resources: {{ toJson .resources }}
        operations: [CREATE, UPDATE, DELETE]
        scope: Namespaced
      {{- end }}
  matchConditions:
    - name: is-the-agent
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ $name }}'
  validations:
    - expression: request.namespace in {{ include "lbwarden.writeNamespaces" . | splitList "," | toJson }}
      reason: Forbidden
      messageExpression: >-
        'the lbwarden agent may not write in namespace ' + request.namespace +
        '; to allow it, add the namespace to the chart value agent.writeNamespaces'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "lbwarden.clusterMetadata" (list . "agent") | nindent 2 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
