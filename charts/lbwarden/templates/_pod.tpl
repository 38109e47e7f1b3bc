{{/* What every pod has: the restricted Pod Security profile, with no user id, so that OpenShift can choose one. */}}
{{- define "lbwarden.podBasics" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- end -}}

{{- define "lbwarden.containerBasics" -}}
{{- with .Values.image -}}
image: {{ ternary (printf "%s@%s" .repository .digest) (printf "%s:%v" .repository (.tag | default $.Chart.AppVersion)) (ne .digest "") | quote }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end -}}

{{/* Takes a component's values. */}}
{{- define "lbwarden.scheduling" -}}
{{- range $key, $value := pick . "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end -}}

{{/*
A component's Deployment, which runs the lbwarden command of that name. Takes (list $ component own), where `own`
is YAML with what is particular to it: terminationGracePeriodSeconds, args, env, envFrom, ports, volumes, volumeMounts.
*/}}
{{- define "lbwarden.deployment" -}}
{{- $root := index . 0 -}}
{{- $component := index . 1 -}}
{{- $own := index . 2 | fromYaml -}}
{{- with $own.Error }}{{ fail . }}{{ end -}}
{{- $values := get $root.Values $component -}}
{{- $selector := include "lbwarden.componentSelector" (list $root $component) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "lbwarden.metadata" (list $root $component) | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (fromYaml $selector) $values.podLabels | toYaml | nindent 8 }}
      {{- with $values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "lbwarden.fullname" $root }}-{{ $component }}
      terminationGracePeriodSeconds: {{ $own.terminationGracePeriodSeconds }}
      {{- include "lbwarden.podBasics" $root | nindent 6 }}
      {{- with include "lbwarden.scheduling" $values | trim }}
      {{- . | nindent 6 }}
      {{- end }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- $selector | nindent 14 }}
        {{- end }}
      containers:
        - name: {{ $component }}
          {{- include "lbwarden.containerBasics" $root | nindent 10 }}
          args:
            - {{ $component }}
            - --policy=/etc/lbwarden/policy/policy.yaml
            - --provider-id-format={{ $root.Values.providerIdFormat }}
            {{- if $root.Values.warnOnly }}
            - --warn-only
            {{- end }}
            - --log-level={{ $root.Values.logLevel }}
            - --metrics-port={{ $values.metricsPort }}
            {{- range concat $own.args $values.extraArgs }}
            - {{ toJson . }}
            {{- end }}
          {{- with concat ($own.env | default list) $values.extraEnv }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with $own.envFrom }}
          envFrom:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: {{ $values.metricsPort }}}
            {{- range $own.ports }}
            - {{ toJson . }}
            {{- end }}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
          # Slow to give up: a restart does not help a busy process.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml $values.resources | nindent 12 }}
          volumeMounts:
            - {name: policy, mountPath: /etc/lbwarden/policy, readOnly: true}
            {{- range concat ($own.volumeMounts | default list) $values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: policy
          configMap: {name: {{ include "lbwarden.fullname" $root }}-policy}
        {{- range concat ($own.volumes | default list) $values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
{{- end -}}
