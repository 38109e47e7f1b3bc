# Two clusters, three faults. Try: lbwarden audit examples/audit/fleet.yaml
apiVersion: infrastructure.cluster.x-k8s.io/v1beta3
kind: IBMPowerVSCluster
metadata:
  name: payments
  namespace: prod
spec:
  topology: LoadBalancer
  zone: dal10
  resourceGroup:
    type: Reference
    reference: {name: platform}
  vpc:
    type: Provision
    region: us-south
  loadBalancers:
  - type: Provision
    provision:
      name: payments-public
      additionalListeners:
      - port: 443
        protocol: tcp
        selector:
          matchLabels: {role: ingress}
  - type: Provision
    provision:
      name: payments-private
      type: Private
      additionalListeners:
      - port: 22
        protocol: tcp
        selector:
          matchLabels: {role: bootstrap}  # that machine is gone
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta3
kind: IBMPowerVSMachine
metadata:
  name: payments-control-plane-0
  namespace: prod
  labels:
    cluster.x-k8s.io/cluster-name: payments
    cluster.x-k8s.io/control-plane: ""
spec:
  providerID: ibmpowervs://payments/payments-control-plane-0  # the old format
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta3
kind: IBMPowerVSMachine
metadata:
  name: payments-ingress-0
  namespace: prod
  labels:
    cluster.x-k8s.io/cluster-name: payments
    role: ingress
spec: {}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: IBMPowerVSCluster
metadata:
  name: search
  namespace: staging
  annotations:
    powervs.cluster.x-k8s.io/create-infra: "true"
spec:
  zone: mad02
  vpc: {region: eu-es}
  loadBalancers:
  - name: search-public
    public: yes
    additionalListeners:
    - port: 9200
      protocol: tcp
      selector:
        matchExpressions:
        - key: role
          operator: Equals  # Kubernetes has no such operator
          values: [search]
