// Starts each contender on loopback, on one core, with nothing of the user's environment.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cacheFolder } from '../../src/sandbox/conda.ts';
import { installCrds } from '../../src/sandbox/crds.ts';
import { Daemon } from '../../src/sandbox/daemon.ts';
import { freePort, LOOPBACK } from '../../src/sandbox/ports.ts';
import { answersOk } from '../../src/sandbox/probe.ts';
import { findOnPath, run } from '../../src/sandbox/run.ts';
import { tool } from '../../test/support/tools.js';
import { CLI } from '../../test/webhook/harness.js';
import { verify } from './load.js';
import { SPEC_CHANGE } from './samples.js';

const OPA_VERSION = '1.17.0';
const PEPR_VERSION = '1.1.4';
const CUSTOM_RULES = join(import.meta.dirname, 'custom-rules.yaml');
const peerFile = (name) => join(import.meta.dirname, 'peers', name);

/** Without a `probe`, it is ready once it allows a review. */
async function launch({ tls, stops, home }, { name, port, paths, command, env, probe }) {
  const taskset = findOnPath('taskset');
  if (!taskset) throw new Error('the admission benchmark needs Linux, with taskset');
  const [, core] = /Cpus_allowed_list:\s+(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'));
  const server = { name, port, paths, ca: tls.ca };
  const daemon = new Daemon({
    name,
    program: taskset,
    args: ['--cpu-list', core, ...command],
    env: { HOME: home, NODE_ENV: 'production', ...env },
    logFile: join(home, `${port}.log`),
    probe: probe ?? (() => verify(server, SPEC_CHANGE).then(() => true)),
  });
  const stop = () => daemon.stop('SIGKILL');
  stops.push(stop);
  await daemon.start();
  return { ...server, pid: daemon.pid, stop };
}

/** Resolves once `/readyz` passes. `synced` asks whether its caches are full. */
export async function startLbwarden(bench, { cluster, flags = bench.tls.flags, name = 'lbwarden', customRules }) {
  if (customRules) flags = [...flags, '--policy', CUSTOM_RULES];
  const [port, metricsPort] = [await freePort(), await freePort()];
  const listening = ['--bind-address', LOOPBACK, '--port', String(port), '--metrics-port', String(metricsPort)];
  const probes = `http://${LOOPBACK}:${metricsPort}`;
  const server = await launch(bench, {
    name,
    port,
    paths: { validate: '/validate', mutate: '/mutate' },
    command: [process.execPath, CLI, 'webhook', ...listening, '--kubeconfig', cluster.kubeconfig, ...flags],
    probe: () => answersOk(`${probes}/readyz`),
  });
  const synced = async () => !/cache_synced.* 0/.test(await (await fetch(`${probes}/metrics`)).text());
  return { ...server, synced };
}

export async function startFloor(bench) {
  const port = await freePort();
  const command = [process.execPath, peerFile('floor.js'), String(port), bench.tls.certFile, bench.tls.keyFile];
  return launch(bench, { name: 'Floor (`node:https`)', port, paths: { validate: '/' }, command });
}

export async function startOpa(bench, { customRules }) {
  const files = ['listeners.rego', ...(customRules ? ['custom-rules.rego', 'with-custom-rules.rego'] : [])];
  const port = await freePort();
  const command = [
    await tool('opa', [`opa=${OPA_VERSION}`]),
    ...['run', '--server', `--addr=${LOOPBACK}:${port}`, ...bench.tls.flags],
    // The version check is its only call to the outside.
    ...['--skip-version-check', '--log-level=error', ...files.map(peerFile)],
  ];
  return launch(bench, { name: `OPA ${OPA_VERSION}`, port, paths: { validate: '/' }, command });
}

/** Pepr serves only once it has its store, so it gets the benchmark's API server. */
export async function preparePeprStore(cluster) {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const storeCrd = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'peprstores.pepr.dev' },
    spec: {
      group: 'pepr.dev',
      scope: 'Namespaced',
      names: { kind: 'PeprStore', plural: 'peprstores' },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  };
  await installCrds(cluster, [storeCrd]);
  await cluster.api.createNamespace('pepr-system');
}

export async function startPepr(bench, { cluster, customRules }) {
  const port = await freePort();
  return launch(bench, {
    name: `Pepr ${PEPR_VERSION}`,
    port,
    paths: { validate: '/validate/bench' },
    command: [
      process.execPath,
      peerFile('pepr-module.js'),
      String(port),
      await installPepr(),
      ...(customRules ? ['custom'] : []),
    ],
    env: {
      KUBECONFIG: cluster.kubeconfig,
      LOG_LEVEL: 'error',
      PEPR_API_PATH: 'bench',
      SSL_CERT_PATH: bench.tls.certFile,
      SSL_KEY_PATH: bench.tls.keyFile,
    },
  });
}

async function installPepr() {
  const folder = join(cacheFolder(), `pepr-${PEPR_VERSION}`);
  const complete = join(folder, '.complete');
  if (existsSync(complete)) return folder;
  console.error(`Installing Pepr ${PEPR_VERSION}, once, into ${folder}`);
  mkdirSync(folder, { recursive: true });
  // Its peer dependencies serve its own command line, which is not used.
  const flags = ['--prefix', folder, '--ignore-scripts', '--legacy-peer-deps', '--no-audit', '--no-fund'];
  await run('npm', ['install', ...flags, `pepr@${PEPR_VERSION}`], { env: process.env });
  writeFileSync(complete, '');
  return folder;
}
