{{/* At most 48 characters, which leaves room for every suffix. */}}
{{- define "lbwarden.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-lbwarden" .Release.Name) (contains "lbwarden" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | replace "." "-" | trunc 48 | trimAll "-" -}}
{{- end -}}

{{- define "lbwarden.selectorLabels" -}}
app.kubernetes.io/name: lbwarden
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "lbwarden.labels" -}}
{{ include "lbwarden.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | trimSuffix "-" }}
{{- end -}}

{{/* Takes (list $ component). */}}
{{- define "lbwarden.componentSelector" -}}
{{ include "lbwarden.selectorLabels" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{/* The name and labels of a component's cluster-wide object. Takes (list $ component). */}}
{{- define "lbwarden.clusterMetadata" -}}
name: {{ include "lbwarden.fullname" (first .) }}-{{ last . }}
labels:
  {{- include "lbwarden.labels" (first .) | nindent 2 }}
  app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{/* The same in the release's namespace. It ends with the labels, so that a caller can add some. */}}
{{- define "lbwarden.metadata" -}}
namespace: {{ (first .).Release.Namespace | quote }}
{{ include "lbwarden.clusterMetadata" . }}
{{- end -}}

{{- define "lbwarden.certificateSecret" -}}
{{- if eq .Values.certificates.mode "existingSecret" -}}
{{- required "certificates.mode existingSecret needs certificates.existingSecret.name" .Values.certificates.existingSecret.name -}}
{{- else -}}
{{- include "lbwarden.fullname" . }}-{{ ternary "tls" "certificate" (eq .Values.certificates.mode "certManager") -}}
{{- end -}}
{{- end -}}

{{/* The namespaces as the agent takes them. Empty when the agent only observes. */}}
{{- define "lbwarden.writeNamespaces" -}}
{{- $namespaces := .Values.agent.writeNamespaces | default list | join "," -}}
{{- if and $namespaces (not .Values.installation) -}}
{{- fail "agent.writeNamespaces needs `installation`: a name that is unique in the cloud account" -}}
{{- end -}}
{{- $namespaces -}}
{{- end -}}

{{/* For a list of namespaces: "enforced", or "unsupported" before Kubernetes 1.30, which has no ValidatingAdmissionPolicy. */}}
{{- define "lbwarden.writeConfinement" -}}
{{- $namespaces := include "lbwarden.writeNamespaces" . -}}
{{- if and $namespaces (not (has "*" (splitList "," $namespaces))) -}}
{{- ternary "enforced" "unsupported" (semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version) -}}
{{- end -}}
{{- end -}}
