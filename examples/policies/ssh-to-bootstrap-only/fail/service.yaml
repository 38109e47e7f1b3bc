# The port is open on every node.
apiVersion: v1
kind: Service
metadata:
  name: storefront
  namespace: shop
spec:
  type: LoadBalancer
  loadBalancerClass: lbwarden.dev/ibm-vpc
  ports:
    - port: 22
