# The range is inside an office network.
apiVersion: v1
kind: Service
metadata:
  name: storefront
  namespace: shop
spec:
  type: LoadBalancer
  loadBalancerClass: lbwarden.dev/ibm-vpc
  loadBalancerSourceRanges: [198.51.100.64/26]
  ports:
    - port: 443
