// A script in the part of IBM's Service controller, and of kube-proxy, for one namespace. It shares no code with lbwarden.
// The real controller syncs a Service only when something changes. This one never stops, which is the worst case.
import { setTimeout as delay } from 'node:timers/promises';
import { poolBody } from './ibm-cloud.js';

const FINALIZER = 'service.kubernetes.io/load-balancer-cleanup';
const NAME = 'service.kubernetes.io/ibm-load-balancer-cloud-provider-vpc-lb-name';
const tcp = (direction, port_min, port_max) => ({ direction, protocol: 'tcp', port_min, port_max });

/** The health check that IBM's controller gives the pools of a Service with the Local traffic policy. */
export function localMonitor({ healthCheckNodePort }) {
  return { type: 'http', url_path: '/', port: healthCheckNodePort, delay: 5, timeout: 2, max_retries: 2 };
}

/** `addresses` are the nodes'. Resolves to a function that stops it. */
export async function ibmController({ api, cloud, simulator }, namespace, addresses) {
  const group = `kube-lbaas-${namespace}`;
  await simulator('POST', '/sim/security_groups', {
    name: group,
    rules: [tcp('inbound', 1, 1024), tcp('outbound', 30_000, 32_767)],
  });
  const nameOf = ({ metadata }) => metadata.annotations?.[NAME] ?? `kube-c1-${metadata.uid.replaceAll('-', '')}`;
  const setFinalizers = (service, finalizers) =>
    api.patch(service, { metadata: { resourceVersion: service.metadata.resourceVersion, finalizers } });

  async function ensure(service) {
    const { metadata, spec } = service;
    if (!metadata.finalizers?.includes(FINALIZER)) return setFinalizers(service, [FINALIZER]);
    if (await cloud.find(nameOf(service))) return;
    const poolName = ({ port, nodePort }) => `tcp-${port}-${nodePort}`;
    const { hostname } = await cloud.call('POST', '/load_balancers', {
      name: nameOf(service),
      is_public: true,
      subnets: [1, 2, 3].map((n) => ({ id: `sandbox-subnet-${n}` })),
      security_groups: [{ id: group }],
      pools: spec.ports.map((it) => ({
        ...poolBody(
          poolName(it),
          addresses.map((address) => ({ target: { address }, port: it.nodePort })),
        ),
        ...(spec.healthCheckNodePort && { health_monitor: localMonitor(spec) }),
      })),
      listeners: spec.ports.map((it) => ({ port: it.port, protocol: 'tcp', default_pool: { name: poolName(it) } })),
    });
    await api.patchStatus(service, { loadBalancer: { ingress: [{ hostname }] } });
  }

  async function cleanUp(service) {
    const found = await cloud.find(nameOf(service));
    if (found) return cloud.call('DELETE', `/load_balancers/${found.id}`);
    await api.patchStatus(service, { loadBalancer: { ingress: null } });
    const stored = await api.get(service);
    await setFinalizers(
      stored,
      stored.metadata.finalizers.filter((it) => it !== FINALIZER),
    );
  }

  /** A node answers on a port only while some Service has it. */
  const answers = new Map();
  async function proxy(services) {
    const open = services.flatMap(({ spec }) => [spec.healthCheckNodePort, ...spec.ports.map((it) => it.nodePort)]);
    for (const port of new Set([...answers.keys(), ...open.filter(Boolean)])) {
      const alive = open.includes(port);
      if (answers.get(port) === alive) continue;
      for (const target of addresses) await simulator('PUT', '/sim/backends', { target, port, alive });
      answers.set(port, alive);
    }
  }

  let stopped = false;
  const running = (async () => {
    for (; !stopped; await delay(100)) {
      const type = { apiVersion: 'v1', kind: 'Service' };
      const services = (await api.list({ ...type, metadata: { namespace } })).map((it) => ({ ...type, ...it }));
      await proxy(services);
      for (const service of services) {
        const { metadata, spec } = service;
        const isWanted = spec.type === 'LoadBalancer' && !spec.loadBalancerClass && !metadata.deletionTimestamp;
        // A lock or a conflict is tried again in the next round.
        if (isWanted) await ensure(service).catch(() => {});
        else if (metadata.finalizers?.includes(FINALIZER)) await cleanUp(service).catch(() => {});
      }
    }
  })();
  return () => ((stopped = true), running);
}
