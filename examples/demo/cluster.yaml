# A PowerVS cluster whose two load balancers lbwarden owns. Port 22 is for the bootstrap machine only.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: alder
spec:
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: IBMPowerVSCluster, name: alder}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta3
kind: IBMPowerVSCluster
metadata:
  name: alder
  labels:
    cluster.x-k8s.io/cluster-name: alder
  annotations:
    cluster.x-k8s.io/managed-by: lbwarden
spec:
  topology: LoadBalancer
  zone: dal10
  workspace: {type: Reference, reference: {id: 95dfa7c1-925e-4e4b-8679-5930709b8ce9}}
  network: {type: Reference, reference: {id: 7c1e0b52-6d3a-4f89-a2b4-0e5f9d8c7a61}}
  resourceGroup: {type: Reference, reference: {name: default}}
  vpc: {type: Reference, region: us-south, reference: {id: sandbox-vpc}}
  subnets:
    - {type: Reference, reference: {id: sandbox-subnet-1}}
  loadBalancers:
    - type: Provision
      provision:
        name: alder-public
        type: Public
        additionalListeners:
          - port: 22
            selector:
              matchLabels: {role: bootstrap}
    - type: Provision
      provision:
        name: alder-private
        type: Private
