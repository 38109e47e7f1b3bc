{{- define "lbwarden.agentPod" -}}
{{- $agent := .Values.agent -}}
{{- $key := $agent.ibm.credentials.apiKeySecret -}}
{{- $file := $agent.ibm.credentials.fileSecret -}}
{{- $profile := $agent.ibm.credentials.trustedProfile -}}
{{- if gt (list $key.name $file.name $profile.id $profile.name | compact | len) 1 -}}
{{- fail "agent.ibm.credentials: set only one of apiKeySecret.name, fileSecret.name, trustedProfile.id and trustedProfile.name" -}}
{{- end -}}
{{- $flags := dict
  "installation" .Values.installation
  "write-namespaces" (include "lbwarden.writeNamespaces" .)
  "lease-namespace" .Release.Namespace
  "lease-name" (printf "%s-agent" (include "lbwarden.fullname" .))
  "resync-seconds" $agent.resyncSeconds
  "cloud-reads-per-second" $agent.cloudReadsPerSecond
  "ibm-endpoints" $agent.ibm.endpoints
  "ibm-iam-url" $agent.ibm.urls.iam
  "ibm-vpc-url" $agent.ibm.urls.vpc
  "ibm-resource-manager-url" $agent.ibm.urls.resourceManager
  "ibm-region" $agent.ibm.region
  "ibm-subnets" (join "," $agent.ibm.subnets)
  "ibm-resource-group" $agent.ibm.resourceGroup
-}}
{{- $env := dict
  "IBMCLOUD_IAM_PROFILE_ID" $profile.id
  "IBMCLOUD_IAM_PROFILE_NAME" $profile.name
  "HTTPS_PROXY" $agent.proxy.httpsProxy
  "NO_PROXY" $agent.proxy.noProxy
  "AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED" (ternary "true" "" $agent.aws.enabled)
-}}
terminationGracePeriodSeconds: 30
args:
  {{- range $flag, $value := $flags }}
  {{- if $value }}
  - {{ printf "--%s=%v" $flag $value | quote }}
  {{- end }}
  {{- end }}
  {{- if $agent.aws.enabled }}
  - --aws
  {{- end }}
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
