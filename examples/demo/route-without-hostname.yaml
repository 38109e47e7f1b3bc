# Denied: on IBM Cloud no router assigns a hostname, so the API server's Route needs its own.
apiVersion: hypershift.openshift.io/v1beta1
kind: HostedCluster
metadata:
  name: egret
spec:
  platform: {type: IBMCloud}
  release: {image: registry.example.com/ocp-release:4.20.5-x86_64}
  pullSecret: {name: pull-secret}
  etcd: {managementType: Managed, managed: {storage: {type: PersistentVolume}}}
  networking:
    apiServer: {advertiseAddress: 172.20.0.1, port: 2040}
  services:
    - service: APIServer
      servicePublishingStrategy: {type: Route}
    - service: OAuthServer
      servicePublishingStrategy: {type: Route, route: {hostname: oauth.egret.example.com}}
    - service: Konnectivity
      servicePublishingStrategy: {type: Route, route: {hostname: tunnel.egret.example.com}}
    - service: Ignition
      servicePublishingStrategy: {type: Route, route: {hostname: ignition.egret.example.com}}
