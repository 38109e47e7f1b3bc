{{- $anywhere := include "lbwarden.webhook" (dict "root" . "path" "/mutate") }}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "lbwarden.configurationMetadata" . | nindent 2 }}
webhooks:
  - name: listeners.mutate.lbwarden.dev
    failurePolicy: Ignore
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta3, v1beta2, v1beta1]
        resources: [ibmpowervsclusters, ibmvpcclusters]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    {{- $anywhere | nindent 4 }}
      {{- include "lbwarden.changed" . | nindent 6 }}

  - name: node-ports.mutate.lbwarden.dev
    failurePolicy: Ignore
    reinvocationPolicy: IfNeeded
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [services], operations: [UPDATE], scope: Namespaced}
    {{- $anywhere | nindent 4 }}
      {{- include "lbwarden.publishedNodePort" . | nindent 6 }}
      {{- include "lbwarden.changed" . | nindent 6 }}
