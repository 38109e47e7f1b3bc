# The API listener is always allowed.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: maple
  namespace: fleet
spec:
  region: eu-west-1
  controlPlaneLoadBalancer:
    loadBalancerType: nlb
