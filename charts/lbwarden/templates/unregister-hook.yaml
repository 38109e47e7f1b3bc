{{- /*
Helm 3 deletes webhook configurations after the Service and the pods; Helm 4 deletes them first. Before it creates a
hook, Helm deletes the object of that name. So these empty twins unregister the webhooks first, with no Job or rights.
They are left out of `helm template`, whose output may be applied as it is.
*/}}
{{- if and (hasPrefix "v3." .Capabilities.HelmVersion.Version) (include "lbwarden.live" .) }}
{{- range list "Validating" "Mutating" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ . }}WebhookConfiguration
metadata:
  name: {{ include "lbwarden.fullname" $ }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-weight: {{ ternary "1" "2" (eq . "Validating") | quote }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
{{- end }}
