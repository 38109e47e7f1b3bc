// HyperShift control planes under the Route strategy: one listener on 443, routed by SNI, in place of a router.
import { entryOf, METRICS_PROXY, pauseEnd, PUBLISHED_SERVICES, ROUTE_PORT } from '../../model/hosted.ts';
import { DEFAULT_MONITOR } from '../../model/ibm-entry.ts';
import type { Hosted } from '../../model/read.ts';
import { HOSTED_CLUSTER } from '../../model/names.ts';
import type { ObjectKey } from '../../model/object.ts';
import { asksToManage } from '../../model/switches.ts';
import type { WantedPool } from '../planner/wanted.ts';
import type { SourceContext, Wish } from './description.ts';
import { allowedBlocks, generatedName, homeObstacles, homePlacement, ONLY_SLOT } from './home.ts';
import { nodeBackends } from './nodes.ts';
import { companionsOf, nodePortOf, type Published } from './siblings.ts';

const API_SERVICE = 'kube-apiserver';
/** The timeout of the proxy on each hosted node. IBM's default of 50 s would cut every quiet watch. */
const IDLE_TIMEOUT = 600;
const NODES_PER_ZONE = 8;

export function controlPlaneWish(controlPlane: Hosted, { inventory, settings, now }: SourceContext): Wish | undefined {
  const hostedCluster = inventory.hostedClusterOf(controlPlane);
  const both = hostedCluster ? [controlPlane, hostedCluster] : [controlPlane];
  if (!both.some(asksToManage)) return undefined;

  const published = routedServices(controlPlane).map(([name, hostname]): Published => {
    return { name, hostname, ...nodePortOf(controlPlane.namespace, name, inventory) };
  });
  // Metrics forwarding is on exactly while its Service is there.
  const routed = published.filter(({ name, origin }) => name !== METRICS_PROXY || origin);
  const choice = { family: 'application', memberQuota: NODES_PER_ZONE, all: false } as const;
  const backends = nodeBackends(inventory, { ...choice, nodeSelector: undefined, zone: undefined });
  const poolOf = ({ name, nodePort }: Published): WantedPool => ({
    name,
    settings: { algorithm: 'round_robin', protocol: 'tcp', proxyProtocol: false, monitor: DEFAULT_MONITOR },
    ...(nodePort
      ? backends.onPort(nodePort)
      : { members: [], selects: 'nodes', frozen: `${name} has no node port yet` }),
    vital: name === API_SERVICE,
  });
  const routes = routed.map(({ name, hostname }) => ({ hostname, pool: name }));
  const placement = homePlacement(settings);
  // Its members go in with the create call, where they cost no write of their own.
  const awaited = routed.find(({ name, origin, nodePort }) => !nodePort && (origin ?? name === API_SERVICE));
  const until = Math.max(...both.map(pauseEnd));

  return {
    asked: 'own',
    cloud: 'ibm',
    region: settings.home.region,
    loadBalancers: [
      {
        slot: ONLY_SLOT,
        name: generatedName(controlPlane, settings),
        family: 'application',
        public: true,
        placement,
        // Pods that dial the API by its in-cluster address send no SNI, so the API server is the default.
        listeners: [{ port: ROUTE_PORT, protocol: 'tcp', pool: API_SERVICE, idleTimeout: IDLE_TIMEOUT, routes }],
        pools: routed.map(poolOf),
        allowed: allowedBlocks(controlPlane.apiServer.allowedCidrs),
      },
    ],
    roster: backends.roster,
    obstacles: [
      ...homeObstacles(settings, placement),
      ...(routed[0]?.name === API_SERVICE ? [] : ['APIServer is not published by Route with a hostname']),
    ],
    notYet: awaited && `Service ${awaited.name} has no node port yet`,
    pause:
      until > now
        ? { message: 'spec.pausedUntil is set', until: Number.isFinite(until) ? until : undefined }
        : undefined,
    endpoint: { slot: ONLY_SLOT, port: ROUTE_PORT, publish: false },
    restsOn: namedHostedCluster(controlPlane),
    companions: companionsOf(controlPlane, routed),
    dnsNames: routes.map(({ hostname }) => hostname),
  };
}

function namedHostedCluster({ annotations }: Hosted): ObjectKey[] {
  const [namespace, name] = annotations[HOSTED_CLUSTER]?.split('/') ?? [];
  return namespace && name ? [{ kind: 'HostedCluster', namespace, name }] : [];
}

/** Pairs of Service name and host name, the API server first. */
function routedServices(controlPlane: Hosted): [string, string][] {
  const hostOf = (service: string): string | undefined => {
    const entry = entryOf(controlPlane, service);
    return entry?.strategy === 'Route' ? entry.hostname?.toLowerCase() : undefined;
  };
  const domain = hostOf('Ignition')?.replace(/^[^.]*/, '');
  const pairs = [...PUBLISHED_SERVICES].map(([service, name]) => [name, hostOf(service)]);
  pairs.push([METRICS_PROXY, domain && `${METRICS_PROXY}-${controlPlane.name}${domain}`]);
  return pairs.filter((pair): pair is [string, string] => pair[1] !== undefined);
}
