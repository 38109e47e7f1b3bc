{{- $name := include "lbwarden.fullname" . }}
{{- $secret := include "lbwarden.certificateSecret" . }}
{{- if eq .Values.certificates.mode "selfManaged" }}
# Empty, so that every rendering is the same. The webhook's replicas fill it.
apiVersion: v1
kind: Secret
metadata:
  {{- include "lbwarden.metadata" (list . "certificate") | nindent 2 }}
type: Opaque
{{- else if eq .Values.certificates.mode "certManager" }}
{{- $issuer := .Values.certificates.certManager.issuerRef }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "lbwarden.metadata" (list . "webhook") | nindent 2 }}
spec:
  secretName: {{ $secret }}
  dnsNames: [{{ $name }}-webhook.{{ .Release.Namespace }}.svc]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {{ $issuer | default (dict "kind" "Issuer" "name" (printf "%s-ca" $name)) | toJson }}
{{- if not $issuer }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "lbwarden.metadata" (list . "self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "lbwarden.metadata" (list . "ca") | nindent 2 }}
spec:
  isCA: true
  commonName: {{ $name }}-ca
  secretName: {{ $name }}-ca
  duration: 87600h
  # A renewed CA keeps its key, so that old and new leaves verify under either certificate.
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: {{ $name }}-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "lbwarden.metadata" (list . "ca") | nindent 2 }}
spec:
  ca: {secretName: {{ $name }}-ca}
{{- end }}
{{- end }}
