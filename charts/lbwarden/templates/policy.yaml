apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "lbwarden.metadata" (list . "policy") | nindent 2 }}
data:
  policy.yaml: |
    {{- $policy := deepCopy .Values.policy }}
    {{- /* Helm reads a bare `off` as false. */}}
    {{- range $rule, $mode := $policy.rules }}
    {{- if eq (toString $mode) "false" }}{{ $_ := set $policy.rules $rule "off" }}{{ end }}
    {{- end }}
    {{- toYaml $policy | nindent 4 }}
