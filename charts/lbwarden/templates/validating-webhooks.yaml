{{- $anywhere := include "lbwarden.webhook" (dict "root" . "path" "/validate") }}
{{- $inControlPlanes := include "lbwarden.webhook" (dict "root" . "path" "/validate" "controlPlanes" true) }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "lbwarden.configurationMetadata" . | nindent 2 }}
webhooks:
  - name: infrastructure.validate.lbwarden.dev
    failurePolicy: Fail
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1beta3, v1beta2, v1beta1]
        resources:
          {{- include "lbwarden.infrastructureResources" . | nindent 10 }}
        operations: [CREATE, UPDATE]
        scope: Namespaced
    {{- $anywhere | nindent 4 }}
      {{- include "lbwarden.changed" . | nindent 6 }}

  - name: machines.validate.lbwarden.dev
    failurePolicy: Fail
    rules:
      - apiGroups: [cluster.x-k8s.io]
        apiVersions: [v1beta2, v1beta1]
        resources: [machines]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    {{- $anywhere | nindent 4 }}
      {{- include "lbwarden.newProviderId" . | nindent 6 }}
      - name: our-provider
        expression: object.?spec.?infrastructureRef.?kind.orValue('') in ['IBMPowerVSMachine', 'IBMVPCMachine', 'AWSMachine']

  - name: hypershift.validate.lbwarden.dev
    failurePolicy: Fail
    rules:
      - apiGroups: [hypershift.openshift.io]
        apiVersions: [v1beta1]
        resources: [hostedclusters, hostedcontrolplanes]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    {{- $anywhere | nindent 4 }}
      {{- include "lbwarden.changed" . | nindent 6 }}
      - name: ibm-cloud
        expression: object.?spec.?platform.?type.orValue('') in ['IBMCloud', 'PowerVS']

  # A node port that is freed may never come back, so this one change fails closed. Neither a Service nor its
  # namespace shows the platform, so this change, and no other, also waits for the webhook on other platforms.
  - name: node-ports.validate.lbwarden.dev
    failurePolicy: Fail
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [services], operations: [UPDATE], scope: Namespaced}
    {{- $inControlPlanes | nindent 4 }}
      {{- include "lbwarden.publishedNodePort" . | nindent 6 }}
      - name: leaves-node-port
        expression: object.spec.type != 'NodePort'

  # This and the mutation apply in any namespace, as one made without HyperShift's operator may lack the label.
  - name: published-services.validate.lbwarden.dev
    failurePolicy: Ignore
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [services], operations: [UPDATE, DELETE], scope: Namespaced}
    {{- $anywhere | nindent 4 }}
      {{- include "lbwarden.publishedNodePort" . | nindent 6 }}
      - name: deleted-or-ports-changed
        expression: >-
          request.operation == 'DELETE' ||
          (object.spec.type == 'NodePort' && object.spec.ports != oldObject.spec.ports)

  # A restored Service may come back without the node port that its control plane pins.
  - name: restored-services.validate.lbwarden.dev
    failurePolicy: Ignore
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [services], operations: [CREATE], scope: Namespaced}
    {{- $anywhere | nindent 4 }}
      - name: published-node-port
        expression: >-
          object.spec.type == 'NodePort' &&
          object.metadata.?name.orValue('') in ['kube-apiserver', 'oauth-openshift', 'konnectivity-server', 'ignition-server']

  - name: routers.validate.lbwarden.dev
    failurePolicy: Ignore
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [services], operations: [CREATE], scope: Namespaced}
      - {apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [CREATE], scope: Namespaced}
    {{- $inControlPlanes | nindent 4 }}
      - name: router
        expression: object.metadata.name in ['router', 'private-router']

  - name: services.validate.lbwarden.dev
    failurePolicy: Ignore
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [services], operations: [CREATE, UPDATE], scope: Namespaced}
    {{- $anywhere | nindent 4 }}
      {{- include "lbwarden.changed" . | nindent 6 }}
      {{- if (.Values.policy).customRules }}
      # Custom rules apply to every Service that lbwarden or IBM's controller serves, with or without annotations.
      - name: ibm-load-balancer
        expression: >-
          object.spec.type == 'LoadBalancer' && object.spec.?loadBalancerClass.orValue('lbwarden').contains('lbwarden')
      {{- else }}
      # Loose enough to catch misspelt keys. Removing the last annotation is also a change to check.
      - name: ibm-load-balancer
        expression: >-
          object.spec.type == 'LoadBalancer' && (has(object.spec.loadBalancerClass)
          ? object.spec.loadBalancerClass.contains('lbwarden')
          : [object, oldObject].exists(service, service != null &&
          service.metadata.?annotations.orValue({}).exists(key, key.contains('ibm-load') || key.contains('lbwarden'))))
      {{- end }}

  - name: nodes.validate.lbwarden.dev
    failurePolicy: Ignore
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [nodes], operations: [CREATE, UPDATE], scope: Cluster}
    {{- $anywhere | nindent 4 }}
      {{- include "lbwarden.newProviderId" . | nindent 6 }}
      - name: our-provider
        expression: object.?spec.?providerID.orValue('').matches('(?i)^ *(ibm|ibmvpc|ibmpowervs|aws) *:')
