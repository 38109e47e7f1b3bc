# In a real cluster you annotate the HostedCluster, and HyperShift makes these objects. The sandbox has no HyperShift.
apiVersion: v1
kind: Namespace
metadata:
  name: fleet-egret
  labels:
    hypershift.openshift.io/hosted-control-plane: "true"
---
apiVersion: hypershift.openshift.io/v1beta1
kind: HostedControlPlane
metadata:
  name: egret
  namespace: fleet-egret
  annotations:
    lbwarden.dev/sync: manage
spec:
  platform: {type: IBMCloud}
  releaseImage: registry.example.com/ocp-release:4.21.5-x86_64
  infraID: egret-x1
  issuerURL: https://kubernetes.default.svc
  dns: {baseDomain: example.com}
  pullSecret: {name: pull-secret}
  sshKey: {}
  etcd: {managementType: Managed, managed: {storage: {type: PersistentVolume}}}
  networking:
    apiServer:
      advertiseAddress: 172.20.0.1
      port: 2040
      allowedCIDRBlocks: [198.51.100.0/24]
  services:
    - service: APIServer
      servicePublishingStrategy: {type: Route, route: {hostname: api.egret.example.com}}
    - service: OAuthServer
      servicePublishingStrategy: {type: Route, route: {hostname: oauth.egret.example.com}}
    - service: Konnectivity
      servicePublishingStrategy: {type: Route, route: {hostname: tunnel.egret.example.com}}
    - service: Ignition
      servicePublishingStrategy: {type: Route, route: {hostname: ignition.egret.example.com}}
---
apiVersion: v1
kind: Service
metadata:
  name: kube-apiserver
  namespace: fleet-egret
spec:
  selector: {app: kube-apiserver}
  ports:
    - {port: 2040, targetPort: client}
