# Denied: Kubernetes has no operator "Equals". The provider would accept this and put no machine behind port 22.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta3
kind: IBMPowerVSCluster
metadata:
  name: birch
spec:
  topology: LoadBalancer
  zone: dal10
  resourceGroup: {type: Reference, reference: {name: default}}
  vpc: {type: Provision, region: us-south, provision: {name: birch-vpc}}
  loadBalancers:
    - type: Provision
      provision:
        name: birch-public
        additionalListeners:
          - port: 22
            protocol: tcp
            selector:
              matchExpressions:
                - {key: role, operator: Equals, values: [bootstrap]}
