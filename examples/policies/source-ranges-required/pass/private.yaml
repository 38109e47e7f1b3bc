# A private Service needs no ranges.
apiVersion: v1
kind: Service
metadata:
  name: storefront
  namespace: shop
  annotations:
    service.kubernetes.io/ibm-load-balancer-cloud-provider-ip-type: private
spec:
  type: LoadBalancer
  loadBalancerClass: lbwarden.dev/ibm-vpc
  ports:
    - port: 443
