# A hosted control plane that has moved from NodePort to Route. Its old nodes still dial node port 30025.
apiVersion: v1
kind: Namespace
metadata:
  name: fleet-heron
  labels:
    hypershift.openshift.io/hosted-control-plane: "true"
---
apiVersion: hypershift.openshift.io/v1beta1
kind: HostedControlPlane
metadata:
  name: heron
  namespace: fleet-heron
spec:
  platform: {type: IBMCloud}
  releaseImage: registry.example.com/ocp-release:4.20.5-x86_64
  infraID: heron-x1
  issuerURL: https://kubernetes.default.svc
  dns: {baseDomain: example.com}
  pullSecret: {name: pull-secret}
  sshKey: {}
  etcd: {managementType: Managed, managed: {storage: {type: PersistentVolume}}}
  networking:
    apiServer: {advertiseAddress: 172.20.0.1, port: 2040}
  services:
    - service: APIServer
      servicePublishingStrategy: {type: Route, route: {hostname: api.heron.example.com}}
    - service: OAuthServer
      servicePublishingStrategy: {type: Route, route: {hostname: oauth.heron.example.com}}
    - service: Konnectivity
      servicePublishingStrategy: {type: Route, route: {hostname: tunnel.heron.example.com}}
    - service: Ignition
      servicePublishingStrategy: {type: Route, route: {hostname: ignition.heron.example.com}}
---
apiVersion: v1
kind: Service
metadata:
  name: konnectivity-server
  namespace: fleet-heron
spec:
  type: NodePort
  selector: {app: kube-apiserver}
  ports:
    - {port: 8091, nodePort: 30025}
