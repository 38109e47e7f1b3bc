apiVersion: v2
name: lbwarden
description: Admission webhook, policy audit and sync agent for the load balancers of Cluster API and HyperShift on IBM Cloud
type: application
version: 0.1.0
appVersion: 0.1.0
# The matchConditions use CEL's optional fields.
kubeVersion: ">=1.29.0-0"
keywords: [admission, cluster-api, hypershift, ibm-cloud, load-balancer]
