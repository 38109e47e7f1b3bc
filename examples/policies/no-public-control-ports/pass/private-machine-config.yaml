# The machine config server is on a private load balancer.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta3
kind: IBMPowerVSCluster
metadata:
  name: alder
  namespace: fleet
spec:
  topology: LoadBalancer
  zone: dal10
  vpc: {type: Provision, region: us-south}
  loadBalancers:
    - type: Provision
      provision:
        name: alder-api
        type: Private
        additionalListeners:
          - port: 22623
