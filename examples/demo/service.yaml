# A Service that lbwarden gives a load balancer, and a node to put behind it.
apiVersion: v1
kind: Node
metadata:
  name: worker-1
  labels:
    topology.kubernetes.io/zone: us-south-1
status:
  addresses: [{type: InternalIP, address: 10.240.0.21}]
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Service
metadata:
  name: shop
spec:
  type: LoadBalancer
  loadBalancerClass: lbwarden.dev/ibm-vpc
  selector: {app: shop}
  ports:
    - {name: https, port: 443, targetPort: 8443}
