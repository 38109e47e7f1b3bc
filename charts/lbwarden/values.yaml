# With no values at all, lbwarden enforces its rules, audits the cluster and writes to no cloud.

# A name that is unique in the cloud account. It is part of the mark on each load balancer that the agent owns,
# so keep it across `clusterctl move` and restores. Needed for writes.
installation: ""

image:
  repository: lbwarden
  # Empty: the chart's appVersion. A digest (sha256:...) wins over the tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
fullnameOverride: ""

# The policy file: rule modes, custom rules, overrides and exceptions. Running pods reload it.
policy: {}
# Turns every denial into a warning, for a first rollout.
warnOnly: false
# v2, v1 or any.
providerIdFormat: v2
logLevel: info

certificates:
  # selfManaged, certManager or existingSecret.
  mode: selfManaged
  certManager:
    # An issuer that fills ca.crt, as {name, kind}. Empty: the chart makes a CA of its own.
    issuerRef: {}
  existingSecret:
    # A Secret with tls.crt and tls.key for <fullname>-webhook.<namespace>.svc.
    name: ""
    # The PEM of the CAs to trust, as from `--set-file certificates.existingSecret.caBundle=ca.crt`.
    caBundle: ""

webhook:
  replicas: 2
  # How long the API server waits for the webhook's reply.
  timeoutSeconds: 5
  # How long a pod serves on after SIGTERM, while the Service stops routing to it.
  shutdownDelaySeconds: 10
  # Never checked at admission, besides the release's own namespace.
  excludeNamespaces: [kube-system, kube-node-lease]
  port: 9443
  metricsPort: 8080
  service:
    port: 443
    # Makes the Service an ExternalName, for a webhook that runs outside the cluster. The sandbox sets it.
    externalName: ""
  resources:
    requests: {cpu: 100m, memory: 160Mi}
    # No CPU limit: throttling would delay the API server's writes.
    limits: {memory: 512Mi}
  # The guarded kinds cannot be written without this pod, so it should be the last to be evicted.
  priorityClassName: system-cluster-critical
  nodeSelector: {}
  tolerations: []
  affinity: {}
  podAnnotations: {}
  podLabels: {}
  serviceAccountAnnotations: {}
  extraArgs: []
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []

agent:
  # One leads and the others stand by.
  replicas: 2
  # Namespaces whose load balancers the agent may change: a list, or "*" for all. Empty: it only observes.
  writeNamespaces: []
  # The shortest time between two comparisons of a source with the cloud when nothing has changed.
  resyncSeconds: 300
  # The limit on reads of each cloud. The burst is 4 times as many. 10 suits 1,000 IBM clusters.
  cloudReadsPerSecond: 10
  ibm:
    # Where the load balancers of Services and HyperShift control planes go. Clusters name their own.
    region: ""
    subnets: []
    resourceGroup: ""
    # public or private.
    endpoints: public
    # Each replaces one endpoint. `vpc` ends in /v1 and may hold {region}.
    urls:
      iam: ""
      vpc: ""
      resourceManager: ""
    # At most one of the three. With none, the agent calls no IBM Cloud API.
    credentials:
      # An existing Secret that holds an API key.
      apiKeySecret:
        name: ""
        key: apikey
      # An existing Secret that holds the Cluster API provider's credentials file.
      fileSecret:
        name: ""
        key: ibm-credentials.env
      # A trusted profile, by id or name, that trusts the agent's service account.
      trustedProfile:
        id: ""
        name: ""
  aws:
    # Lets the agent call AWS. The AWS rules apply either way.
    enabled: false
    # An existing Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Empty: the SDK's default chain.
    existingSecret: ""
  externalDns:
    # Keeps each hosted control plane's DNS records in a DNSEndpoint, where that kind is served.
    enabled: false
  # For cloud calls only.
  proxy:
    httpsProxy: ""
    noProxy: ""
  metricsPort: 8080
  resources:
    requests: {cpu: 50m, memory: 192Mi}
    limits: {memory: 512Mi}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  podAnnotations: {}
  podLabels: {}
  serviceAccountAnnotations: {}
  extraArgs: []
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []

networkPolicy:
  enabled: false
  # Peers that may reach the webhook port and the metrics ports. Empty: anyone.
  webhookFrom: []
  metricsFrom: []
  # Egress rules, which must let through DNS, the API server and the clouds. Empty: egress is not limited.
  egress: []

monitoring:
  # These two need the Prometheus Operator.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"

# `helm test` sends a dry run of a broken Service to this namespace, which must be one that is checked.
test:
  namespace: default
