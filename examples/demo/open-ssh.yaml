# Valid, but against the policy in policy-values.yaml: each opens port 22 to more than the bootstrap machine.
apiVersion: v1
kind: Service
metadata:
  name: jump-host
spec:
  type: LoadBalancer
  selector: {app: jump-host}
  ports:
    - port: 22
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: maple
spec:
  region: eu-west-1
  controlPlaneLoadBalancer:
    loadBalancerType: nlb
    additionalListeners:
      - port: 22
