# An internal load balancer is private.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: maple
  namespace: prod-eu
spec:
  region: eu-west-1
  controlPlaneLoadBalancer:
    loadBalancerType: nlb
    scheme: internal
