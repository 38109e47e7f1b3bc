// The fleet as it would be once some objects are applied: after admission, the API server and HyperShift have done their part.
import jsonPatch from 'fast-json-patch';
import { isSource, type Source } from '../../desired/sources.ts';
import type { KubeClient } from '../../kube/client.ts';
import { controlPlaneNamespace } from '../../model/hosted.ts';
import { KINDS } from '../../model/kinds.ts';
import { HOSTED_CLUSTER } from '../../model/names.ts';
import { keyText, type KubeObject } from '../../model/object.ts';
import { read, type Hosted, type Resource, type Service } from '../../model/read.ts';
import { NO_OPTIONS } from '../../model/service-options.ts';
import { evaluateResource, findingText, type Context } from '../../rules/evaluate.ts';
import { mutate } from '../../rules/mutate.ts';
import type { Policy } from '../../rules/policy.ts';
import { getStored, requestIn, type Fleet } from './fleet.ts';
import { assumeServices, NewNodePorts, withNodePorts } from './node-ports.ts';

export interface AppliedObject {
  object: KubeObject;
  live: KubeObject | undefined;
}

export interface Overlay {
  /** Its requests are those of the sources that the objects bear on. */
  fleet: Fleet;
  denied: string[];
  notes: string[];
  nodePorts: NewNodePorts;
}

export interface OverlayInput extends Pick<Context, 'providerIdFormat'> {
  client: KubeClient;
  policy: Policy;
  readFleet: (objects: Resource[]) => Promise<Fleet>;
}

export async function overlayFleet(applied: AppliedObject[], input: OverlayInput): Promise<Overlay> {
  const { client, policy, providerIdFormat } = input;
  const olds = applied.flatMap(({ live }) => (live && read(live)) ?? []);
  const news = applied.flatMap(({ object }) => read(object) ?? []);
  const copies = await Promise.all(news.filter(isHostedCluster).map((it) => controlPlaneFrom(client, it)));
  // The old version of a machine may belong to another cluster than the new one.
  const given = await input.readFleet([...olds, ...copies, ...news]);
  const { inventory, settings, readAt: now } = given;

  const nodePorts = new NewNodePorts();
  const context: Context = { inventory, purpose: 'admission', providerIdFormat, now, settings };
  const denied = applied.flatMap((it) => admit(it, context, policy, nodePorts));
  const sources = given.sources.map((it) => inventory.get(it)).filter(isSource);
  for (const source of sources) addNodePortServices(given, source, nodePorts);
  const requests = sources.flatMap((source) => requestIn(given, source) ?? []);

  const acted = new Set(requests.map(({ source }) => keyText(source)));
  const notes = given.sources
    .filter((source) => given.syncs.get(source) && !acted.has(keyText(source)))
    .map(
      ({ kind, namespace, name }) =>
        `the agent would stop acting on ${kind} ${namespace}/${name}, and leave its load balancers as they are`,
    );
  return { fleet: { ...given, sources, requests }, denied, notes, nodePorts };
}

function isHostedCluster(resource: Resource): resource is Hosted {
  return resource.type === 'hosted' && !resource.controlPlane && resource.ibmCloud;
}

/** HyperShift creates the HostedControlPlane, and keeps these parts of it equal to the HostedCluster's. */
async function controlPlaneFrom(client: KubeClient, cluster: Hosted): Promise<Hosted> {
  const { entries, apiServer, pausedUntil, name } = cluster;
  const namespace = controlPlaneNamespace(cluster);
  const stored = await getStored(client, KINDS.HostedControlPlane, namespace, name);
  const existing = stored && read(stored);
  if (existing?.type === 'hosted') return { ...existing, entries, apiServer, pausedUntil };
  const annotations = { [HOSTED_CLUSTER]: `${cluster.namespace}/${name}` };
  return { ...cluster, kind: 'HostedControlPlane', controlPlane: true, namespace, annotations, options: NO_OPTIONS };
}

/** Puts into the inventory what would be stored. Gives the reasons for which it would be refused. */
function admit({ object, live }: AppliedObject, context: Context, policy: Policy, nodePorts: NewNodePorts): string[] {
  const { patch } = mutate(object, live, context, policy);
  const old = live && read(live);
  const asked = read(jsonPatch.applyPatch(object, patch, false, false).newDocument);
  if (!asked) {
    if (old) context.inventory.remove(old);
    return [];
  }
  const oldService = old?.type === 'service' ? old : undefined;
  const resource = asked.type === 'service' ? withNodePorts(asked, oldService, nodePorts) : asked;
  context.inventory.put(resource);
  const errors = evaluateResource(resource, old, context, policy).filter(
    (it) => it.severity === 'error' && !it.skipped,
  );
  const reasons = errors.map(findingText);
  if (asked.type === 'service' && oldService && changesClass(asked, oldService))
    reasons.push('spec.loadBalancerClass: Kubernetes does not let it change while the type is LoadBalancer');
  const name = [resource.namespace, resource.name].filter(Boolean).join('/');
  return reasons.map((reason) => `${resource.kind} ${name}: ${reason}`);
}

function changesClass(now: Service, old: Service): boolean {
  const bothLoadBalancers = [now, old].every(({ serviceType }) => serviceType === 'LoadBalancer');
  return bothLoadBalancers && now.loadBalancerClass !== old.loadBalancerClass;
}

/** A control plane's load balancer waits for Services that HyperShift and the agent are yet to create. */
function addNodePortServices(fleet: Fleet, source: Source, nodePorts: NewNodePorts): void {
  const desired = source.type === 'hosted' ? requestIn(fleet, source)?.desired : undefined;
  const { namespace } = source;
  const lacking = desired?.loadBalancers.flatMap(({ pools }) => pools).filter(({ memberPort }) => !memberPort) ?? [];
  const ofHyperShift = lacking.map(({ name }): KubeObject => {
    const spec = { type: 'NodePort', ports: [{ port: 443 }] };
    return { apiVersion: 'v1', kind: 'Service', metadata: { namespace, name }, spec };
  });
  assumeServices(fleet, [...(desired?.ownedObjects ?? []), ...ofHyperShift], nodePorts);
}
