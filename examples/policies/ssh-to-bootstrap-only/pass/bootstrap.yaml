# Only the bootstrap machine has this label.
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
        additionalListeners:
          - {port: 22, selector: {matchLabels: {role: bootstrap}}}
