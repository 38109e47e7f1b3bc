# An application load balancer for one address range, which passes the client's address on by PROXY protocol.
apiVersion: v1
kind: Service
metadata:
  name: storefront
  annotations:
    service.kubernetes.io/ibm-load-balancer-cloud-provider-enable-features: proxy-protocol
    service.kubernetes.io/ibm-load-balancer-cloud-provider-vpc-idle-connection-timeout: "300"
spec:
  type: LoadBalancer
  loadBalancerClass: lbwarden.dev/ibm-vpc
  loadBalancerSourceRanges: [198.51.100.0/24]
  selector: {app: storefront}
  ports:
    - {name: https, port: 443, targetPort: 8443}
---
# A private network load balancer for UDP. The Local policy gives it a health check.
apiVersion: v1
kind: Service
metadata:
  name: resolver
  annotations:
    service.kubernetes.io/ibm-load-balancer-cloud-provider-enable-features: nlb
    service.kubernetes.io/ibm-load-balancer-cloud-provider-ip-type: private
    service.kubernetes.io/ibm-load-balancer-cloud-provider-vpc-subnets: sandbox-subnet-3
spec:
  type: LoadBalancer
  loadBalancerClass: lbwarden.dev/ibm-vpc
  externalTrafficPolicy: Local
  selector: {app: resolver}
  ports:
    - {name: dns, port: 53, protocol: UDP}
