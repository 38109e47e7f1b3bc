// HyperShift control planes under the Route strategy: one listener on 443, routed by SNI, in place of a router.
import {
  controlPlaneNamespace,
  entryOf,
  METRICS_PROXY,
  pauseEnd,
  PUBLISHED_SERVICES,
  ROUTE_PORT,
  routedHostname,
} from '../model/hosted.ts';
import { DEFAULT_MONITOR } from '../model/ibm-entry.ts';
import type { Inventory } from '../model/inventory.ts';
import { HOSTED_CLUSTER, HOSTNAMES } from '../model/names.ts';
import type { ObjectKey } from '../model/object.ts';
import type { Hosted, Resource } from '../model/read.ts';
import { asksToManage, retainsLoadBalancers } from '../model/switches.ts';
import { defaultNetworkErrors, defaultPlacement, enforcedRanges, generatedName, ONLY_SLOT } from './default-network.ts';
import { nodePortOf, ownedObjectsOf, type RoutedService } from './node-port-services.ts';
import { nodeBackends } from './nodes.ts';
import type { DesiredContext, DesiredPool, DesiredState, SourceType } from './state.ts';

const API_SERVICE = 'kube-apiserver';
/** The timeout of the proxy on each hosted node. IBM's default of 50 s would cut every quiet watch. */
const IDLE_TIMEOUT = 600;
const NODES_PER_ZONE = 8;

export const controlPlane: SourceType<Hosted> = {
  kinds: { HostedControlPlane: ['HostedCluster', 'Service', 'Node'] },
  desiredState,
  affectedBy,
  conditionLists: () => ({ standard: ['conditions'] }),
  ownedStatus: () => ({}),
};

function affectedBy(other: Resource, inventory: Inventory): ObjectKey[] {
  if (other.type === 'node') return inventory.ofKind('HostedControlPlane');
  if (other.type === 'service') return [inventory.controlPlaneIn(other.namespace) ?? []].flat();
  return other.type === 'hosted' && !other.controlPlane ? [inventory.controlPlaneOf(other) ?? []].flat() : [];
}

function desiredState(hosted: Hosted, context: DesiredContext): DesiredState | undefined {
  const { inventory, settings, now } = context;
  const hostedCluster = hosted.controlPlane ? inventory.hostedClusterOf(hosted) : undefined;
  const both = hostedCluster ? [hosted, hostedCluster] : [hosted];
  if (!hosted.ibmCloud || !both.some(asksToManage)) return undefined;

  const published = routedHostnames(hosted, both).map(([name, hostname]): RoutedService => {
    return { name, hostname, ...nodePortOf(hosted.namespace, name, inventory) };
  });
  // Metrics forwarding is on exactly while its Service is there.
  const routed = published.filter(({ name, origin }) => name !== METRICS_PROXY || origin);
  const nodes = nodeBackends(context, {
    family: 'application',
    memberQuota: NODES_PER_ZONE,
    nodeSelector: undefined,
    zone: undefined,
  });
  const poolOf = ({ name, nodePort }: RoutedService): DesiredPool => ({
    name,
    settings: { algorithm: 'round_robin', protocol: 'tcp', proxyProtocol: false, monitor: DEFAULT_MONITOR },
    ...(nodePort
      ? nodes.onPort(nodePort)
      : { selected: [], members: [], selects: 'nodes', keepsMembers: `Service ${name} has no node port yet` }),
    api: name === API_SERVICE,
  });
  const routes = routed.map(({ name, hostname }) => ({ hostname, pool: name }));
  const chosen = (key: 'subnets' | 'securityGroups'): readonly string[] =>
    both.find(({ options }) => options[key].length > 0)?.options[key] ?? [];
  const placement = defaultPlacement(settings, {
    subnets: chosen('subnets'),
    securityGroups: chosen('securityGroups'),
    zone: undefined,
  });
  const field = entryOf(hosted, 'APIServer')?.field ?? 'spec.services';
  const routesApi = routed[0]?.name === API_SERVICE;
  // Its members go in with the create call, where they cost no write of their own.
  const awaited = routed.find(({ name, origin, nodePort }) => !nodePort && (origin ?? name === API_SERVICE));
  const until = Math.max(...both.map(pauseEnd));
  const dependsOn = namedHostedCluster(hosted);

  return {
    mode: 'own',
    built: routesApi,
    cloud: 'ibm',
    region: settings?.defaultNetwork.region,
    loadBalancers: [
      {
        slot: ONLY_SLOT,
        name: generatedName(hosted, settings),
        field,
        family: 'application',
        public: both.every(({ options }) => options.public),
        placement,
        // Pods that dial the API by its in-cluster address send no SNI, so the API server is the default.
        listeners: [
          { port: ROUTE_PORT, protocol: 'tcp', pool: API_SERVICE, idleTimeout: IDLE_TIMEOUT, routes, api: true, field },
        ],
        pools: routed.map(poolOf),
        sourceRanges: enforcedRanges(hosted.apiServer.allowedCidrs, placement),
      },
    ],
    backends: nodes.backends,
    errors: [
      ...defaultNetworkErrors(settings, placement),
      ...(routesApi
        ? []
        : [
            `APIServer has no host name; publish it by Route with one, or give its future one in the annotation ${HOSTNAMES}`,
          ]),
    ],
    waitingFor: awaited && `Service ${awaited.name} has no node port yet`,
    paused:
      until > now
        ? { message: 'spec.pausedUntil is set', until: Number.isFinite(until) ? until : undefined }
        : undefined,
    endpoint: { slot: ONLY_SLOT, port: ROUTE_PORT, publish: false },
    retain: both.some(retainsLoadBalancers) || (dependsOn.length > 0 && !hostedCluster ? undefined : false),
    inherits: hostedCluster && hostedCluster.options.subnets.length + hostedCluster.options.securityGroups.length > 0,
    parentDeleting: hostedCluster?.deleting,
    dependsOn,
    ownedObjects: ownedObjectsOf(hosted, routed),
    dnsNames: routes.map(({ hostname }) => hostname),
  };
}

/** The annotation counts only if it names the HostedCluster whose control plane namespace this is. */
function namedHostedCluster(hosted: Hosted): ObjectKey[] {
  const [namespace, name] = hosted.annotations[HOSTED_CLUSTER]?.split('/') ?? [];
  if (!namespace || !name) return [];
  const isParent = controlPlaneNamespace({ namespace, name, controlPlane: false }) === hosted.namespace;
  return isParent ? [{ kind: 'HostedCluster', namespace, name }] : [];
}

/** Pairs of Service name and host name, the API server first. */
function routedHostnames(hosted: Hosted, annotated: Hosted[]): [string, string][] {
  const hostOf = (service: string): string | undefined => routedHostname(hosted, service, annotated);
  const domain = hostOf('Ignition')?.replace(/^[^.]*/, '');
  const pairs = [...PUBLISHED_SERVICES].map(([service, name]) => [name, hostOf(service)]);
  pairs.push([METRICS_PROXY, domain && `${METRICS_PROXY}-${hosted.name}${domain}`]);
  return pairs.filter((pair): pair is [string, string] => pair[1] !== undefined);
}
