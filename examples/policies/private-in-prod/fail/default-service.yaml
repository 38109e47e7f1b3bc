# A Service is public unless an annotation says otherwise.
apiVersion: v1
kind: Service
metadata:
  name: storefront
  namespace: prod-eu
spec:
  type: LoadBalancer
  ports:
    - port: 443
