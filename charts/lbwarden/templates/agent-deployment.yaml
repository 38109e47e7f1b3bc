{{- define "lbwarden.agentPod" -}}
{{- $agent := .Values.agent -}}
{{- $key := $agent.ibm.credentials.apiKeySecret -}}
{{- $file := $agent.ibm.credentials.fileSecret -}}
{{- $profile := $agent.ibm.credentials.trustedProfile -}}
{{- if gt (list $key.name $file.name $profile.id $profile.name | compact | len) 1 -}}
{{- fail "agent.ibm.credentials: set only one of apiKeySecret.name, fileSecret.name, trustedProfile.id and trustedProfile.name" -}}
{{- end -}}
{{- /* In the environment, so that `lbwarden plan` in the pod has the agent's settings. */ -}}
{{- $env := dict
  "LBWARDEN_INSTALLATION" .Values.installation
  "LBWARDEN_WRITE_NAMESPACES" (include "lbwarden.writeNamespaces" .)
  "LBWARDEN_IBM_ENDPOINTS" $agent.ibm.endpoints
  "LBWARDEN_IBM_IAM_URL" $agent.ibm.urls.iam
  "LBWARDEN_IBM_VPC_URL" $agent.ibm.urls.vpc
  "LBWARDEN_IBM_RESOURCE_MANAGER_URL" $agent.ibm.urls.resourceManager
  "LBWARDEN_IBM_REGION" $agent.ibm.region
  "LBWARDEN_IBM_SUBNETS" (join "," $agent.ibm.subnets)
  "LBWARDEN_IBM_RESOURCE_GROUP" $agent.ibm.resourceGroup
  "LBWARDEN_AWS" (ternary "true" "" $agent.aws.enabled)
  "LBWARDEN_DNS_ENDPOINTS" (ternary "true" "" (dig "externalDns" "enabled" false $agent))
  "IBMCLOUD_IAM_PROFILE_ID" $profile.id
  "IBMCLOUD_IAM_PROFILE_NAME" $profile.name
  "HTTPS_PROXY" $agent.proxy.httpsProxy
  "NO_PROXY" $agent.proxy.noProxy
  "AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED" (ternary "true" "" $agent.aws.enabled)
-}}
terminationGracePeriodSeconds: 30
args:
  - --lease-namespace={{ .Release.Namespace }}
  - --lease-name={{ include "lbwarden.fullname" . }}-agent
  - --resync-seconds={{ $agent.resyncSeconds }}
  - --cloud-reads-per-second={{ $agent.cloudReadsPerSecond }}
env:
  {{- range $name, $value := $env }}
  {{- if $value }}
  - {name: {{ $name }}, value: {{ quote $value }}}
  {{- end }}
  {{- end }}
{{- if $key.name }}
  - name: IBMCLOUD_APIKEY
    valueFrom:
      secretKeyRef: {{ toJson $key }}
{{- else if $file.name }}
  - {name: IBM_CREDENTIALS_FILE, value: /etc/lbwarden/ibm/ibm-credentials.env}
volumeMounts:
  - {name: ibm, mountPath: /etc/lbwarden/ibm, readOnly: true}
volumes:
  - name: ibm
    secret:
      secretName: {{ quote $file.name }}
      items: [{key: {{ quote $file.key }}, path: ibm-credentials.env}]
{{- else if or $profile.id $profile.name }}
  - {name: IBMCLOUD_AUTH_TYPE, value: container}
  - {name: IBMCLOUD_CR_TOKEN_FILENAME, value: /etc/lbwarden/ibm/token}
volumeMounts:
  - {name: ibm, mountPath: /etc/lbwarden/ibm, readOnly: true}
volumes:
  - name: ibm
    projected:
      sources:
        - serviceAccountToken: {path: token, audience: iam, expirationSeconds: 3600}
{{- end }}
{{- if and $agent.aws.enabled $agent.aws.existingSecret }}
envFrom:
  - secretRef: {name: {{ quote $agent.aws.existingSecret }}}
{{- end }}
{{- end -}}

{{ include "lbwarden.deployment" (list . "agent" (include "lbwarden.agentPod" .)) }}
