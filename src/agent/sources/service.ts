// Services of type LoadBalancer and of our class.
import type { Monitor, Placement, Protocol } from '../../cloud/load-balancer.ts';
import { OUR_FINALIZER } from '../../model/names.ts';
import type { Service } from '../../model/read.ts';
import type { ServicePort } from '../../model/service.ts';
import type { WantedPool } from '../planner/wanted.ts';
import type { SourceContext, SourceSettings, Wish } from './description.ts';
import { allowedBlocks, generatedName, homeObstacles, homePlacement, ONLY_SLOT } from './home.ts';
import { nodeBackends } from './nodes.ts';

export function serviceWish(service: Service, { inventory, settings }: SourceContext): Wish | undefined {
  if (!service.ours && !service.finalizers.includes(OUR_FINALIZER)) return undefined;
  const { options, ports } = service;
  const family = options.nlb ? 'network' : 'application';
  const backends = nodeBackends(inventory, { ...options, family, all: service.local });
  const placement = placementOf(service, settings);
  const poolOf = (port: ServicePort): WantedPool => ({
    name: poolName(port),
    settings: {
      algorithm: 'round_robin',
      protocol: protocolOf(port),
      proxyProtocol: options.proxyProtocol,
      monitor: monitorOf(service, port),
    },
    ...backends.onPort(port.nodePort ?? 0),
    bulk: true,
  });
  const idleTimeout = options.nlb ? undefined : options.idleTimeout;
  return {
    asked: 'own',
    withdrawn: !service.ours,
    cloud: 'ibm',
    region: settings.home.region,
    loadBalancers: [
      {
        slot: ONLY_SLOT,
        name: options.name ?? generatedName(service, settings),
        family,
        public: options.public,
        placement,
        listeners: ports.map((port) => {
          return { port: port.port, protocol: protocolOf(port), pool: poolName(port), idleTimeout, routes: [] };
        }),
        pools: ports.map(poolOf),
        allowed: allowedBlocks(service.sourceRanges),
      },
    ],
    roster: backends.roster,
    obstacles: [
      ...homeObstacles(settings, placement),
      ...ports.filter(({ nodePort }) => !nodePort).map(({ field }) => `${field} has no node port to send traffic to`),
    ],
    hostname: service.ingress[0]?.hostname,
    restsOn: [],
  };
}

function protocolOf({ protocol }: ServicePort): Protocol {
  return protocol === 'UDP' ? 'udp' : 'tcp';
}

function poolName(port: ServicePort): string {
  return `${protocolOf(port)}-${port.port}`;
}

function placementOf({ options }: Service, settings: SourceSettings): Placement {
  const named = options.subnets.length > 0;
  return {
    ...homePlacement(settings, named ? options.subnets : undefined),
    zone: named ? undefined : options.zone,
    firstSubnetOnly: options.nlb,
    securityGroups: options.securityGroups.map((name) => ({ name })),
  };
}

function monitorOf({ options: { health }, local, healthCheckNodePort }: Service, port: ServicePort): Monitor {
  const timing = { delay: health.delay, timeout: health.timeout, retries: health.retries };
  // No check speaks UDP, so a UDP node port cannot answer for itself.
  const standIn = port.protocol === 'UDP' ? (health.udpPort ?? healthCheckNodePort) : undefined;
  if (health.protocol) {
    const type = health.protocol as Monitor['type'];
    return { ...timing, type, port: health.port ?? standIn, path: type === 'tcp' ? undefined : health.path };
  }
  if (local) return { ...timing, type: 'http', port: healthCheckNodePort, path: '/' };
  return { ...timing, type: 'tcp', port: standIn };
}
