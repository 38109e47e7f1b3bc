# Denied: a v1 provider ID. The provider would rewrite it, and the Machine would lose its Node.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta3
kind: IBMPowerVSMachine
metadata:
  name: birch-cp-0
spec:
  image: {type: Reference, reference: {name: node-image}}
  providerID: ibmpowervs://birch/birch-cp-0
