# The rule does not apply in this namespace.
apiVersion: v1
kind: Service
metadata:
  name: storefront
  namespace: staging
spec:
  type: LoadBalancer
  loadBalancerClass: lbwarden.dev/ibm-vpc
  ports:
    - port: 443
