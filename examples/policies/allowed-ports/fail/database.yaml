# 5432 is not on the list.
apiVersion: v1
kind: Service
metadata:
  name: storefront
  namespace: shop
spec:
  type: LoadBalancer
  loadBalancerClass: lbwarden.dev/ibm-vpc
  ports:
    - port: 5432
