# The subnet is an edge subnet.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta3
kind: IBMPowerVSCluster
metadata:
  name: alder
  namespace: prod-eu
spec:
  topology: LoadBalancer
  zone: dal10
  vpc: {type: Provision, region: us-south}
  subnets:
    - {type: Reference, reference: {name: prod-edge-1}}
  loadBalancers:
    - type: Provision
      provision:
        name: alder-api
        type: Private
