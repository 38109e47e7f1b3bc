# Three control plane machines, as Cluster API and the provider would write them. The first is the bootstrap machine.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: alder-cp-0
  labels: {cluster.x-k8s.io/cluster-name: alder, cluster.x-k8s.io/control-plane: ""}
spec:
  clusterName: alder
  bootstrap: {dataSecretName: alder-cp-0}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: IBMPowerVSMachine, name: alder-cp-0}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta3
kind: IBMPowerVSMachine
metadata:
  name: alder-cp-0
  labels: {cluster.x-k8s.io/cluster-name: alder, cluster.x-k8s.io/control-plane: "", role: bootstrap}
spec:
  image: {type: Reference, reference: {name: node-image}}
status:
  addresses: [{type: InternalIP, address: 192.168.10.10}]
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: alder-cp-1
  labels: {cluster.x-k8s.io/cluster-name: alder, cluster.x-k8s.io/control-plane: ""}
spec:
  clusterName: alder
  bootstrap: {dataSecretName: alder-cp-1}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: IBMPowerVSMachine, name: alder-cp-1}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta3
kind: IBMPowerVSMachine
metadata:
  name: alder-cp-1
  labels: {cluster.x-k8s.io/cluster-name: alder, cluster.x-k8s.io/control-plane: ""}
spec:
  image: {type: Reference, reference: {name: node-image}}
status:
  addresses: [{type: InternalIP, address: 192.168.10.11}]
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: alder-cp-2
  labels: {cluster.x-k8s.io/cluster-name: alder, cluster.x-k8s.io/control-plane: ""}
spec:
  clusterName: alder
  bootstrap: {dataSecretName: alder-cp-2}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: IBMPowerVSMachine, name: alder-cp-2}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta3
kind: IBMPowerVSMachine
metadata:
  name: alder-cp-2
  labels: {cluster.x-k8s.io/cluster-name: alder, cluster.x-k8s.io/control-plane: ""}
spec:
  image: {type: Reference, reference: {name: node-image}}
status:
  addresses: [{type: InternalIP, address: 192.168.10.12}]
