# On VPC, additionalListeners replaces the API listener, so 6443 is listed too.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: IBMVPCCluster
metadata:
  name: cedar
  annotations:
    cluster.x-k8s.io/managed-by: lbwarden
spec:
  region: us-south
  resourceGroup: default
  # Ignored beside spec.network, but the provider's webhook demands it while there is no endpoint.
  controlPlaneLoadBalancer: {name: cedar-api}
  network:
    vpc: {name: sandbox-vpc}
    controlPlaneSubnets:
      - name: sandbox-subnet-1
      - name: sandbox-subnet-2
    loadBalancers:
      - name: cedar-api
        additionalListeners:
          - port: 6443
            defaultPoolName: api
          - port: 443
            defaultPoolName: ingress
            selector:
              matchLabels: {role: ingress}
        backendPools:
          - name: api
            algorithm: round_robin
            protocol: tcp
            healthMonitor: {type: https, urlPath: /readyz, delay: 10, timeout: 5, retries: 2}
          - name: ingress
            algorithm: least_connections
            protocol: tcp
            healthMonitor: {type: tcp, delay: 5, timeout: 2, retries: 2}
