# With no load balancer listed, the provider builds a public one.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta3
kind: IBMPowerVSCluster
metadata:
  name: alder
  namespace: prod-eu
spec:
  topology: LoadBalancer
  zone: dal10
  vpc: {type: Provision, region: us-south}
