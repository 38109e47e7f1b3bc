# One of the two subnets is not an edge subnet.
apiVersion: v1
kind: Service
metadata:
  name: storefront
  namespace: prod-eu
  annotations:
    service.kubernetes.io/ibm-load-balancer-cloud-provider-vpc-subnets: prod-edge-1,prod-db-1
spec:
  type: LoadBalancer
  loadBalancerClass: lbwarden.dev/ibm-vpc
  ports:
    - port: 443
