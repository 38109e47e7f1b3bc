{{/* Not empty when Helm talks to a cluster. Empty in `helm template`, and so in Argo CD. */}}
{{- define "lbwarden.live" -}}
{{- if lookup "v1" "Namespace" "" "kube-system" }}true{{ end -}}
{{- end -}}

{{/*
Helm registers the webhooks before a pod is ready or caBundle is filled, and failing closed would then refuse valid
writes. So a first install adds a condition that matches nothing, which the webhook removes once it can be reached.
Argo CD would put the condition back, so it gets a later sync wave instead.
*/}}
{{- define "lbwarden.starting" -}}
{{- if .Release.IsInstall }}{{ include "lbwarden.live" . }}{{ end -}}
{{- end -}}

{{- define "lbwarden.configurationMetadata" -}}
name: {{ include "lbwarden.fullname" . }}
labels:
  {{- include "lbwarden.labels" . | nindent 2 }}
annotations:
  argocd.argoproj.io/sync-wave: "1"
  {{- if include "lbwarden.starting" . }}
  helm.toolkit.fluxcd.io/driftDetection: disabled
  {{- end }}
  {{- if eq .Values.certificates.mode "certManager" }}
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ include "lbwarden.fullname" . }}-webhook
  {{- end }}
{{- end -}}

{{/*
What all webhooks share. Takes (dict "root" $ "path" P), and "controlPlanes" true for HyperShift's namespaces only.
It ends with matchConditions, to which the caller adds its own.
*/}}
{{- define "lbwarden.webhook" -}}
{{- $values := .root.Values -}}
admissionReviewVersions: [v1]
sideEffects: None
matchPolicy: Equivalent
timeoutSeconds: {{ $values.webhook.timeoutSeconds }}
clientConfig:
  service:
    namespace: {{ quote .root.Release.Namespace }}
    name: {{ include "lbwarden.fullname" .root }}-webhook
    port: {{ $values.webhook.service.port }}
    path: {{ .path }}
  {{- if eq $values.certificates.mode "existingSecret" }}
  caBundle: {{ required "certificates.mode existingSecret needs certificates.existingSecret.caBundle" $values.certificates.existingSecret.caBundle | b64enc }}
  {{- end }}
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ prepend $values.webhook.excludeNamespaces .root.Release.Namespace | uniq | toJson }}
    {{- if .controlPlanes }}
    - {key: hypershift.openshift.io/hosted-control-plane, operator: In, values: ["true"]}
    {{- end }}
matchConditions:
  {{- if include "lbwarden.starting" .root }}
  - {name: lbwarden-starting, expression: "false"}
  {{- end }}
{{- end -}}

{{/* Only new faults count, so a write of finalizers or owners alone is not sent and never waits for the webhook. */}}
{{- define "lbwarden.changed" -}}
- name: changed
  expression: >-
    request.operation != 'UPDATE' || object.?spec != oldObject.?spec ||
    object.metadata.?labels != oldObject.metadata.?labels ||
    object.metadata.?annotations != oldObject.metadata.?annotations
{{- end -}}

{{- define "lbwarden.newProviderId" -}}
- name: new-provider-id
  expression: >-
    object.?spec.?providerID.orValue('') != '' &&
    (request.operation != 'UPDATE' || object.?spec.?providerID != oldObject.?spec.?providerID)
{{- end -}}

{{/* Selected by name, because HyperShift gives these Services no label of their own. */}}
{{- define "lbwarden.publishedNodePort" -}}
- name: published-node-port
  expression: >-
    oldObject.spec.type == 'NodePort' &&
    oldObject.metadata.name in ['kube-apiserver', 'oauth-openshift', 'konnectivity-server', 'ignition-server']
{{- end -}}
