# lbwarden keeps both network load balancers. The VPC, subnets and security groups are yours.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: maple
  labels:
    cluster.x-k8s.io/cluster-name: maple
  annotations:
    cluster.x-k8s.io/managed-by: lbwarden
spec:
  region: eu-west-1
  network:
    vpc: {id: vpc-0c41d7be52a9f3086}
    subnets:
      - {id: subnet-0a1b2c3d4e5f60001, availabilityZone: eu-west-1a, isPublic: true}
      - {id: subnet-0a1b2c3d4e5f60002, availabilityZone: eu-west-1a, isPublic: false}
  controlPlaneLoadBalancer:
    loadBalancerType: nlb
    healthCheckProtocol: HTTPS
    # AWS never gives a security group to a network load balancer that was created without one.
    additionalSecurityGroups: [sg-0a1b2c3d4e5f60001]
    additionalListeners:
      - port: 9345
  secondaryControlPlaneLoadBalancer:
    name: maple-internal
    loadBalancerType: nlb
    scheme: internal
    additionalSecurityGroups: [sg-0a1b2c3d4e5f60002]
