import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { findBinaries, type Binaries } from './binaries.ts';
import { Daemon } from './daemon.ts';
import { freePort, LOOPBACK } from './ports.ts';
import { answersOk } from './probe.ts';
import { run } from './run.ts';

export interface ControlPlaneOptions {
  dir: string;
  apiServerFlags?: string[];
  signal?: AbortSignal;
  onCrash?: (error: Error) => void;
}

export interface ControlPlane {
  url: string;
  /** The administrator's kubeconfig, its token, and the file of the CA that it trusts. */
  kubeconfig: string;
  token: string;
  caFile: string;
  bin: Binaries;
  /** An environment in which kubectl and helm see this cluster, and none of the user's settings. */
  env: Record<string, string>;
  /** For keys and data. Emptied at each start. */
  stateDir: string;
  logDir: string;
  apiServer: Daemon;
  kubectl: (args: string[], input?: string) => Promise<string>;
  writeKubeconfig: (path: string, token: string, namespace: string) => void;
  restartApiServer: () => Promise<void>;
  /** Starts garbage collection and namespace deletion. A CRD that is installed later takes it up to 30 s to notice. */
  startControllerManager: () => Promise<void>;
  stop: () => Promise<void>;
}

/** Fewer garbage collections in the Go programs. The API server starts with 40% less CPU time, for 100 MiB more. */
const GO_ENV = { GOGC: '400', GOMEMLIMIT: '3GiB' };

/** Starts an empty etcd and kube-apiserver on loopback. No scheduler or kubelet runs. */
export async function startControlPlane(options: ControlPlaneOptions): Promise<ControlPlane> {
  const { dir, apiServerFlags = [], signal, onCrash } = options;
  const bin = await findBinaries(signal);
  const stateDir = resolve(dir, 'sandbox-state');
  const logDir = resolve(dir, 'logs');
  rmSync(stateDir, { recursive: true, force: true });
  mkdirSync(logDir, { recursive: true });
  mkdirSync(stateDir, { mode: 0o700 });

  const etcdUrl = `http://${LOOPBACK}:${await freePort()}`;
  const etcd = new Daemon({
    name: 'etcd',
    program: bin.etcd,
    args: etcdFlags(stateDir, etcdUrl, `http://${LOOPBACK}:${await freePort()}`),
    // etcd 3.4 wants this before it runs on arm64.
    env: { ...GO_ENV, ETCD_UNSUPPORTED_ARCH: process.arch },
    logFile: join(logDir, 'etcd.log'),
    probe: () => answersOk(`${etcdUrl}/health`),
    onCrash,
  });

  const port = await freePort();
  const url = `https://${LOOPBACK}:${port}`;
  const [token, controllerToken] = [randomUUID(), randomUUID()];
  const caFile = join(stateDir, 'apiserver.crt');
  const serves = (path: string): Promise<boolean> =>
    answersOk(url + path, { ca: readFileSync(caFile), headers: { authorization: `Bearer ${token}` } });
  const apiServer = new Daemon({
    name: 'kube-apiserver',
    program: bin.apiServer,
    args: [
      ...servingFlags(stateDir, etcdUrl, port),
      ...identityFlags(stateDir, token, controllerToken),
      ...apiServerFlags,
    ],
    env: GO_ENV,
    logFile: join(logDir, 'kube-apiserver.log'),
    probe: async () => (await serves('/readyz')) && serves('/api/v1/namespaces/default'),
    onCrash,
  });

  const controllerKubeconfig = join(stateDir, 'controller-manager.kubeconfig');
  const controllerManager = new Daemon({
    name: 'kube-controller-manager',
    program: bin.controllerManager,
    args: controllerManagerFlags(stateDir, controllerKubeconfig),
    env: GO_ENV,
    logFile: join(logDir, 'kube-controller-manager.log'),
    // Nothing has to wait for it: once it is up, it deals with whatever was deleted meanwhile.
    probe: () => Promise.resolve(true),
    onCrash,
  });

  // The data is thrown away, and a graceful stop would wait a minute for open watches.
  const stop = async (): Promise<void> => {
    await Promise.all([controllerManager, apiServer, etcd].map((daemon) => daemon.stop('SIGKILL')));
  };
  try {
    await etcd.start(signal);
    await apiServer.start(signal);
  } catch (error) {
    await stop();
    throw error;
  }

  const writeKubeconfig = (path: string, userToken: string, namespace: string): void =>
    writeFileSync(path, kubeconfigText(url, caFile, userToken, namespace), { mode: 0o600 });
  const kubeconfig = resolve(dir, 'kubeconfig');
  writeKubeconfig(kubeconfig, token, 'default');
  writeKubeconfig(controllerKubeconfig, controllerToken, 'kube-system');
  const env = { ...GO_ENV, KUBECONFIG: kubeconfig, HOME: stateDir };
  return {
    url,
    kubeconfig,
    token,
    caFile,
    bin,
    env,
    stateDir,
    logDir,
    apiServer,
    kubectl: (args, input) => run(bin.kubectl, args, { env, input, signal }),
    writeKubeconfig,
    restartApiServer: () => apiServer.restart('SIGKILL'),
    startControllerManager: () => controllerManager.start(signal),
    stop,
  };
}

function etcdFlags(stateDir: string, clientUrl: string, peerUrl: string): string[] {
  return [
    `--data-dir=${join(stateDir, 'etcd')}`,
    `--listen-client-urls=${clientUrl}`,
    `--advertise-client-urls=${clientUrl}`,
    `--listen-peer-urls=${peerUrl}`,
    `--initial-advertise-peer-urls=${peerUrl}`,
    `--initial-cluster=default=${peerUrl}`,
    '--unsafe-no-fsync',
    // A lone member waits for one election before it serves.
    '--heartbeat-interval=20',
    '--election-timeout=100',
  ];
}

function servingFlags(stateDir: string, etcdUrl: string, port: number): string[] {
  return [
    `--etcd-servers=${etcdUrl}`,
    `--cert-dir=${stateDir}`,
    `--bind-address=${LOOPBACK}`,
    `--advertise-address=${LOOPBACK}`,
    `--secure-port=${port}`,
    '--endpoint-reconciler-type=none',
    '--service-cluster-ip-range=10.96.0.0/16',
    // OpenShift turns this on, and it asks more of the chart's RBAC.
    '--enable-admission-plugins=OwnerReferencesPermissionEnforcement',
  ];
}

function controllerManagerFlags(stateDir: string, kubeconfig: string): string[] {
  return [
    `--kubeconfig=${kubeconfig}`,
    '--controllers=garbage-collector-controller,namespace-controller',
    // Webhooks and admission policies then see the same user names as in a real cluster.
    '--use-service-account-credentials',
    '--leader-elect=false',
    // It listens on no port at all.
    '--secure-port=0',
    `--flex-volume-plugin-dir=${join(stateDir, 'volume-plugins')}`,
  ];
}

/** Writes the tokens of the administrator and the controller manager, and the key that signs service account tokens. */
function identityFlags(stateDir: string, token: string, controllerToken: string): string[] {
  const tokenFile = join(stateDir, 'tokens.csv');
  const keyFile = join(stateDir, 'service-accounts.key');
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const users = [
    `${token},sandbox-admin,sandbox-admin,system:masters`,
    `${controllerToken},system:kube-controller-manager,system:kube-controller-manager`,
  ];
  writeFileSync(tokenFile, `${users.join('\n')}\n`);
  writeFileSync(keyFile, privateKey.export({ type: 'sec1', format: 'pem' }));
  return [
    '--authorization-mode=RBAC',
    `--token-auth-file=${tokenFile}`,
    '--service-account-issuer=https://kubernetes.default.svc',
    `--service-account-key-file=${keyFile}`,
    `--service-account-signing-key-file=${keyFile}`,
  ];
}

function kubeconfigText(server: string, caFile: string, token: string, namespace: string): string {
  const name = 'lbwarden-sandbox';
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    clusters: [{ name, cluster: { server, 'certificate-authority-data': readFileSync(caFile, 'base64') } }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
  };
  return JSON.stringify(config, null, 2);
}
