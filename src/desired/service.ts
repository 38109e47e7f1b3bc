// Services of type LoadBalancer: those of our class, which the agent syncs, and those that IBM's controller serves.
import type { Inventory } from '../model/inventory.ts';
import { OUR_FINALIZER } from '../model/names.ts';
import type { ObjectKey } from '../model/object.ts';
import { serviceStatus } from '../model/publish.ts';
import type { Resource, Service } from '../model/read.ts';
import { commaList, parsePortRange, type ServiceOptions } from '../model/service-options.ts';
import type { ServicePort } from '../model/service.ts';
import { retainsLoadBalancers } from '../model/switches.ts';
import { defaultNetworkErrors, defaultPlacement, enforcedRanges, generatedName, ONLY_SLOT } from './default-network.ts';
import type { Monitor, Protocol } from './load-balancer.ts';
import { nodeBackends } from './nodes.ts';
import type { DesiredContext, DesiredListener, DesiredPool, DesiredState, SourceType } from './state.ts';

const HIGHEST_PORT = 65535;

export const service: SourceType<Service> = {
  kinds: { Service: ['Node', 'EndpointSlice'] },
  desiredState,
  affectedBy,
  conditionLists: () => ({ standard: ['conditions'] }),
  ownedStatus: (_, loadBalancers, ready) => serviceStatus(loadBalancers, ready),
};

function affectedBy(other: Resource, inventory: Inventory): ObjectKey[] {
  if (other.type === 'node') return (inventory.ofKind('Service') as Service[]).filter(({ ours }) => ours);
  const served = other.type === 'endpoint-slice' ? inventory.service(other.namespace, other.serviceName) : undefined;
  return served?.ours && served.local ? [served] : [];
}

function desiredState(source: Service, context: DesiredContext): DesiredState | undefined {
  const { settings } = context;
  const { options, ports } = source;
  const owned = source.ours || source.finalizers.includes(OUR_FINALIZER);
  const servedByIbm = source.serviceType === 'LoadBalancer' && source.loadBalancerClass === undefined;
  if (!owned && !servedByIbm) return undefined;
  const family = options.nlb ? 'network' : 'application';
  const nodes = nodeBackends(context, { ...options, family, local: source.local ? source : undefined });
  const placement = { ...defaultPlacement(owned ? settings : undefined, options), firstSubnetOnly: options.nlb };
  const poolOf = (port: ServicePort): DesiredPool => ({
    name: poolName(port),
    generatedName: true,
    settings: {
      algorithm: 'round_robin',
      protocol: protocolOf(port),
      proxyProtocol: options.proxyProtocol,
      monitor: monitorOf(source, port),
    },
    ...nodes.onPort(port.nodePort ?? 0),
    bulk: true,
  });
  const listenerOf = (port: ServicePort): DesiredListener => ({
    port: port.port,
    protocol: protocolOf(port),
    pool: poolName(port),
    idleTimeout: options.nlb ? undefined : options.idleTimeout,
    routes: [],
    selector: options.nodeSelector && `${options.nodeSelector.key}=${options.nodeSelector.value}`,
    field: port.field,
  });
  return {
    mode: owned ? 'own' : 'none',
    built: source.ours || servedByIbm,
    withdrawn: owned && !source.ours,
    cloud: 'ibm',
    region: settings?.defaultNetwork.region,
    loadBalancers: [
      {
        slot: ONLY_SLOT,
        name: options.name ?? (owned ? generatedName(source, settings) : source.name),
        field: 'spec.type',
        family,
        public: options.public,
        placement,
        listeners: owned ? ports.map(listenerOf) : withPortRanges(ports.map(listenerOf), options),
        pools: context.withoutBackends ? [] : ports.map(poolOf),
        // IBM's controller never passes a Service's source ranges on to the cloud.
        sourceRanges: enforcedRanges(source.ours ? source.sourceRanges : [], placement),
      },
    ],
    backends: nodes.backends,
    errors: [
      ...defaultNetworkErrors(settings, placement),
      ...ports.filter(({ nodePort }) => !nodePort).map(({ field }) => `${field} has no node port to send traffic to`),
    ],
    hostname: source.ingress[0]?.hostname,
    retain: retainsLoadBalancers(source),
    dependsOn: [],
  };
}

/** With `vpc-port-range`, IBM's controller has a public network load balancer listen from a port up to the range's end. */
function withPortRanges(listeners: DesiredListener[], options: ServiceOptions): DesiredListener[] {
  const given = options.given['vpc-port-range'];
  if (!given || !options.nlb || !options.public) return listeners;
  const ends = new Map(commaList(given).map(parsePortRange));
  return listeners.map((listener) => {
    const lastPort = Math.min(ends.get(listener.port) ?? 0, HIGHEST_PORT);
    return lastPort > listener.port ? { ...listener, lastPort } : listener;
  });
}

function protocolOf({ protocol }: ServicePort): Protocol {
  return protocol === 'UDP' ? 'udp' : 'tcp';
}

function poolName(port: ServicePort): string {
  return `${protocolOf(port)}-${port.port}`;
}

function monitorOf({ options: { health }, local, healthCheckNodePort }: Service, port: ServicePort): Monitor {
  const timing = { delay: health.delay, timeout: health.timeout, retries: health.retries };
  // IBM has no UDP health check, so a UDP pool is checked on a TCP port.
  const udpCheckPort = port.protocol === 'UDP' ? (health.udpPort ?? healthCheckNodePort) : undefined;
  if (health.protocol) {
    const type = health.protocol as Monitor['type'];
    return { ...timing, type, port: health.port ?? udpCheckPort, path: type === 'tcp' ? undefined : health.path };
  }
  if (local) return { ...timing, type: 'http', port: healthCheckNodePort, path: '/' };
  return { ...timing, type: 'tcp', port: udpCheckPort };
}
