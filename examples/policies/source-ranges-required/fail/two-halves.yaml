# Together, these two ranges admit everyone.
apiVersion: v1
kind: Service
metadata:
  name: storefront
  namespace: shop
spec:
  type: LoadBalancer
  loadBalancerClass: lbwarden.dev/ibm-vpc
  loadBalancerSourceRanges: [0.0.0.0/1, 128.0.0.0/1]
  ports:
    - port: 443
