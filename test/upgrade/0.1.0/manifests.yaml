# A warning that the policy raises to an error.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: IBMVPCCluster
metadata: {namespace: prod, name: mint}
spec:
  region: us-south
  zone: us-south-1
  resourceGroup: default
  vpc: shared
  controlPlaneLoadBalancer: {name: prod-mint-api, public: false}
---
# Excepted by kind and name.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: IBMVPCCluster
metadata: {namespace: prod, name: legacy}
spec:
  region: us-south
  zone: us-south-1
  resourceGroup: default
  vpc: shared
  controlPlaneLoadBalancer: {name: prod-legacy-api, public: false}
---
# Its exception has expired.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: IBMVPCCluster
metadata: {namespace: expired, name: sage}
spec:
  region: us-south
  zone: us-south-1
  resourceGroup: default
  vpc: shared
  controlPlaneLoadBalancer: {name: expired-sage-api, public: false}
---
# Excepted by rule and namespace pattern.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta3
kind: IBMPowerVSCluster
metadata: {namespace: staging-eu, name: birch}
spec:
  topology: LoadBalancer
  zone: dal10
  resourceGroup: {type: Reference, reference: {name: default}}
  vpc: {type: Provision, region: us-south, provision: {name: staging-eu-vpc}}
  loadBalancers:
    - type: Provision
      provision:
        name: staging-eu-api
        additionalListeners:
          - {port: 22, protocol: tcp, selector: {matchExpressions: [{key: role, operator: Equals, values: [bootstrap]}]}}
---
# The pattern staging-* does not match this namespace.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta3
kind: IBMPowerVSCluster
metadata: {namespace: staging, name: birch}
spec:
  topology: LoadBalancer
  zone: dal10
  resourceGroup: {type: Reference, reference: {name: default}}
  vpc: {type: Provision, region: us-south, provision: {name: staging-vpc}}
  loadBalancers:
    - type: Provision
      provision:
        name: staging-api
        additionalListeners:
          - {port: 22, protocol: tcp, selector: {matchExpressions: [{key: role, operator: Equals, values: [bootstrap]}]}}
---
# An error that the policy lowers to a warning.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta3
kind: IBMPowerVSMachine
metadata: {namespace: machines, name: birch-cp-0}
spec:
  image: {type: Reference, reference: {name: node-image}}
  providerID: ibmpowervs://birch/birch-cp-0
