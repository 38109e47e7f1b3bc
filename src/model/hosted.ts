// HyperShift's HostedCluster and HostedControlPlane, on the IBMCloud and PowerVS platforms.
import { each, fields, findByType, nonZero, scalarText, text, texts, type Fields } from './json.ts';
import { readEndpoint, withMeta, type ApiEndpoint, type Meta } from './meta.ts';
import { annotationField, HOSTNAMES, OPERATOR_IMAGE } from './names.ts';
import type { KubeObject } from './object.ts';
import { commaList, NO_OPTIONS, readServiceOptions, type ServiceOptions } from './service-options.ts';

/** The Service that publishes each entry. Entries of any other name are retired and publish nothing. */
export const PUBLISHED_SERVICES = new Map([
  ['APIServer', 'kube-apiserver'],
  ['OAuthServer', 'oauth-openshift'],
  ['Konnectivity', 'konnectivity-server'],
  ['Ignition', 'ignition-server'],
]);
/** This Service exists only while metrics forwarding is on. It has a Route but no entry. */
export const METRICS_PROXY = 'metrics-proxy';
export const ROUTE_PORT = 443;

export interface PublishingEntry {
  /** The field path of the list item. */
  field: string;
  service: string;
  /** LoadBalancer, NodePort, Route, None or S3. */
  strategy: string;
  /** Of the route or the load balancer, as written. */
  hostname: string | undefined;
  address: string | undefined;
  /** The pinned node port. */
  nodePort: number | undefined;
}

export interface Hosted extends Meta {
  type: 'hosted';
  /** A HostedControlPlane, not a HostedCluster. */
  controlPlane: boolean;
  /** False on PowerVS, which has a router: it is never synced, and gets only the rules that hold on every platform. */
  ibmCloud: boolean;
  /** IBM's Service annotations on this object, which choose the settings of a load balancer that the agent builds. */
  options: ServiceOptions;
  /** Undefined when `spec.services` is absent. */
  entries: readonly PublishingEntry[] | undefined;
  pausedUntil: string | undefined;
  apiServer: { advertiseAddress: string | undefined; port: number | undefined; allowedCidrs: readonly string[] };
  externalOidc: boolean;
  /** The image that the control plane operator comes from, and the field that names it. */
  operatorImage: { image: string; field: string };
  status: { endpoint: ApiEndpoint; oauthCallbackUrl: string | undefined; infrastructureReady: boolean | undefined };
}

function readEntry(entry: Fields, index: number): PublishingEntry {
  const strategy = fields(entry.servicePublishingStrategy);
  const nodePort = fields(strategy.nodePort);
  return {
    field: `spec.services[${index}]`,
    service: text(entry.service) ?? '',
    strategy: text(strategy.type) ?? '',
    hostname: text(fields(strategy.type === 'LoadBalancer' ? strategy.loadBalancer : strategy.route).hostname),
    address: text(nodePort.address),
    nodePort: nonZero(nodePort.port),
  };
}

function readOperatorImage(object: KubeObject, spec: Fields): Hosted['operatorImage'] {
  const sources: [string, unknown][] = [
    [annotationField(OPERATOR_IMAGE), fields(fields(object.metadata).annotations)[OPERATOR_IMAGE]],
    ['spec.controlPlaneRelease.image', fields(spec.controlPlaneRelease).image],
    ['spec.controlPlaneReleaseImage', spec.controlPlaneReleaseImage],
    ['spec.release.image', fields(spec.release).image],
  ];
  const [field, image] = sources.find(([, value]) => text(value)) ?? ['spec.releaseImage', spec.releaseImage];
  return { field, image: text(image) ?? '' };
}

export function readHosted(object: KubeObject): Hosted | undefined {
  const spec = fields(object.spec);
  const platform = fields(spec.platform).type;
  if (platform !== 'IBMCloud' && platform !== 'PowerVS') return undefined;
  const apiServer = fields(fields(spec.networking).apiServer);
  const status = fields(object.status);
  const infrastructureReady = findByType(status.conditions, 'InfrastructureReady').status;
  const hosted: Hosted = withMeta(object, {
    type: 'hosted',
    ibmCloud: platform === 'IBMCloud',
    options: NO_OPTIONS,
    controlPlane: object.kind === 'HostedControlPlane',
    entries: Array.isArray(spec.services) ? each(spec.services, readEntry) : undefined,
    pausedUntil: text(scalarText(spec.pausedUntil)),
    apiServer: {
      advertiseAddress: text(apiServer.advertiseAddress),
      port: nonZero(apiServer.port),
      allowedCidrs: texts(apiServer.allowedCIDRBlocks),
    },
    externalOidc: fields(fields(spec.configuration).authentication).type === 'OIDC',
    operatorImage: readOperatorImage(object, spec),
    status: {
      endpoint: readEndpoint(status.controlPlaneEndpoint),
      oauthCallbackUrl: text(status.oauthCallbackURLTemplate),
      infrastructureReady: infrastructureReady === undefined ? undefined : infrastructureReady === 'True',
    },
  } as const);
  if (hosted.ibmCloud) hosted.options = readServiceOptions(hosted.annotations);
  return hosted;
}

/** If a service is listed twice, the first entry counts, as in the operator. */
export function entryOf(hosted: Hosted, service: string): PublishingEntry | undefined {
  return hosted.entries?.find((entry) => entry.service === service);
}

/** The annotation's `Service=hostname` pairs as written, which give Route host names before the switch to Route. */
export function futureHostnames({ annotations }: Hosted): { service: string; hostname: string }[] {
  return commaList(annotations[HOSTNAMES]).map((pair) => {
    const [service = '', ...rest] = pair.split('=');
    return { service: service.trim(), hostname: rest.join('=').trim() };
  });
}

/** The host name that our load balancer routes for an entry, in lower case: its Route's, or else its future one. */
export function routedHostname(hosted: Hosted, service: string, annotated: Hosted[] = [hosted]): string | undefined {
  const entry = entryOf(hosted, service);
  if (entry?.strategy === 'Route') return entry.hostname?.toLowerCase();
  return (
    entry &&
    annotated
      .flatMap(futureHostnames)
      .find((it) => it.service === service)
      ?.hostname.toLowerCase()
  );
}

/** The entries that the operator acts on: the first of each service that is not retired. */
export function effectiveEntries(hosted: Hosted): PublishingEntry[] {
  const entries: PublishingEntry[] = [];
  for (const service of PUBLISHED_SERVICES.keys()) {
    const entry = entryOf(hosted, service);
    if (entry) entries.push(entry);
  }
  return entries;
}

/** The entry behind the Service of that name. */
export function entryOfService(hosted: Hosted, serviceName: string): PublishingEntry | undefined {
  return hosted.entries?.find((entry) => PUBLISHED_SERVICES.get(entry.service) === serviceName);
}

/** When the pause ends, in epoch milliseconds: Infinity for "true", and 0 with no pause. */
export function pauseEnd({ pausedUntil = '' }: Hosted): number {
  if (pausedUntil === 'true') return Infinity;
  return (/^\d{4}-\d\d-\d\dT/.test(pausedUntil) && Date.parse(pausedUntil)) || 0;
}

/** The namespace in which the control plane runs. A HostedCluster and its HostedControlPlane give the same one. */
export function controlPlaneNamespace({
  namespace,
  name,
  controlPlane,
}: Pick<Hosted, 'namespace' | 'name' | 'controlPlane'>): string {
  return controlPlane ? namespace : `${namespace}-${name.replaceAll('.', '-')}`;
}
