# lbwarden creates and deletes both load balancers, and writes the endpoint and the ready flag. The network is yours.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta3
kind: IBMPowerVSCluster
metadata:
  name: birch
  annotations:
    cluster.x-k8s.io/managed-by: lbwarden
spec:
  topology: LoadBalancer
  zone: dal10
  workspace: {type: Reference, reference: {id: 95dfa7c1-925e-4e4b-8679-5930709b8ce9}}
  network: {type: Reference, reference: {id: 7c1e0b52-6d3a-4f89-a2b4-0e5f9d8c7a61}}
  resourceGroup: {type: Reference, reference: {name: default}}
  vpc: {type: Reference, region: us-south, reference: {name: sandbox-vpc}}
  subnets:
    - {type: Reference, reference: {name: sandbox-subnet-1}}
  loadBalancers:
    - type: Provision
      provision:
        name: birch-api
        additionalListeners:
          - port: 22
            selector:
              matchLabels: {role: bootstrap}
    - type: Provision
      provision:
        name: birch-internal
        type: Private
        additionalListeners:
          - port: 22623
