{{- define "lbwarden.infrastructureResources" -}}
- awsclusters
- awsclustertemplates
- awsmachines
- awsmachinetemplates
- ibmpowervsclusters
- ibmpowervsclustertemplates
- ibmpowervsmachines
- ibmpowervsmachinetemplates
- ibmvpcclusters
- ibmvpcclustertemplates
- ibmvpcmachines
- ibmvpcmachinetemplates
{{- end -}}

{{/* RBAC rules to follow the upstream kinds, and their CRDs as they come and go. */}}
{{- define "lbwarden.readUpstream" -}}
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources:
    {{- include "lbwarden.infrastructureResources" . | nindent 4 }}
  verbs: [get, list, watch]
- apiGroups: [cluster.x-k8s.io]
  resources: [clusters, machines]
  verbs: [get, list, watch]
- apiGroups: [hypershift.openshift.io]
  resources: [hostedclusters, hostedcontrolplanes]
  verbs: [get, list, watch]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch]
{{- end -}}
