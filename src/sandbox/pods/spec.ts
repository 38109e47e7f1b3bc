// The parts of Kubernetes' pod types that the chart uses.

export interface KeySelector {
  name: string;
  key: string;
}

export interface EnvVar {
  name: string;
  value?: string;
  valueFrom?: { secretKeyRef?: KeySelector; configMapKeyRef?: KeySelector; fieldRef?: { fieldPath: string } };
}

export interface Container {
  name: string;
  command?: string[];
  args?: string[];
  env?: EnvVar[];
  envFrom?: { secretRef?: { name: string }; configMapRef?: { name: string } }[];
  ports?: { name: string }[];
  readinessProbe?: { httpGet: { path: string } };
  volumeMounts?: { name: string; mountPath: string }[];
}

export interface KeyedSource {
  name?: string;
  secretName?: string;
  items?: { key: string; path: string }[];
}

export interface VolumeSource {
  configMap?: KeyedSource;
  secret?: KeyedSource;
  downwardAPI?: { items: { path: string; fieldRef: { fieldPath: string } }[] };
  serviceAccountToken?: { path: string; audience?: string };
  projected?: { sources: VolumeSource[] };
}

export interface PodSpec {
  serviceAccountName: string;
  containers: [Container];
  volumes?: (VolumeSource & { name: string })[];
}

export interface PodTemplate {
  spec: PodSpec;
}

export interface DeploymentSpec {
  replicas: number;
  template: PodTemplate;
}
