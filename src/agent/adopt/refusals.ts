// Why a load balancer cannot be handed to a source. Pure. An administrator reads these, so they name other objects.
import type { MemberFirewalls } from '../../cloud/adoption.ts';
import type { ActualLoadBalancer, SecurityGroup, Site } from '../../cloud/load-balancer.ts';
import { poolNamed } from '../../desired/load-balancer.ts';
import type { DesiredLoadBalancer } from '../../desired/state.ts';
import { cidrContains } from '../../model/cidr.ts';
import { isCloudHostname } from '../../model/hostname.ts';
import { MAX_SECURITY_GROUPS } from '../../model/limits.ts';
import { installationPartOf, sourcePrefix } from '../../model/mark.ts';
import { IBM_SERVICE_PREFIX } from '../../model/names.ts';
import { keyText, type ObjectKey } from '../../model/object.ts';
import type { Resource } from '../../model/read.ts';
import { sourceOf } from '../../model/sync.ts';
import type { Observed } from '../observe/observe.ts';
import { presentFlows } from '../plan/adoption.ts';
import { poolFlows } from '../plan/security-groups.ts';
import { covers, flow, pathText, remotesOf, trafficOf, works, type Flow } from '../plan/traffic.ts';
import type { Fleet } from '../preview/fleet.ts';
import type { PortChange } from '../preview/ports.ts';
import type { SyncRequest } from '../request.ts';

/** Kubernetes' service controller keeps it on a Service until the cloud's controller has deleted its load balancer. */
const CLEANUP_FINALIZER = 'service.kubernetes.io/load-balancer-cleanup';
const CLAIMING_KINDS = ['Service', 'IBMPowerVSCluster', 'IBMVPCCluster'];

export interface Candidate {
  fleet: Fleet;
  request: SyncRequest;
  /** What the source has now. */
  observed: Observed;
  desired: DesiredLoadBalancer;
  site: Site;
  mark: string;
  /** The load balancer to adopt. */
  actual: ActualLoadBalancer;
}

const label = ({ kind, namespace, name }: ObjectKey): string => `${kind} ${namespace}/${name}`;

/** The reasons that no flag overrides. Each follows the words "cannot adopt the load balancer". */
export function refusalsOf(candidate: Candidate): string[] {
  return [...whyWrongSort(candidate), ...whyTaken(candidate), ...whyNotEndpoint(candidate)];
}

function whyWrongSort({ request, desired, site, mark, actual }: Candidate): string[] {
  const { state, family, vpcId, vpcName = vpcId, subnetIds, securityGroups, marks } = actual;
  const visibility = (it: { public: boolean }): string => (it.public ? 'public' : 'private');
  const asker = `${request.source.kind} ${request.source.name}`;
  return [
    (state === 'failed' || state === 'delete_pending') && `It is ${state}`,
    family !== desired.family && `It is of the ${family} family, and ${asker} asks for the ${desired.family} family`,
    actual.public !== desired.public &&
      `It is ${visibility(actual)}, and ${asker} asks for a ${visibility(desired)} one`,
    vpcId !== site.vpcId && `It is in VPC ${vpcName}, and the subnets of ${asker} are in VPC ${site.vpcId}`,
    family === 'network' &&
      vpcId === site.vpcId &&
      subnetIds[0] !== site.subnetIds[0] &&
      `A network load balancer cannot leave its subnet; set ${IBM_SERVICE_PREFIX}vpc-subnets to ${subnetIds.join()}`,
    !marks.includes(mark) &&
      securityGroups.length >= MAX_SECURITY_GROUPS &&
      `It has ${securityGroups.length} security groups, which is IBM's limit, and the mark is one more; detach one of ${securityGroups.map(({ name }) => name).join(', ')}`,
  ].filter((reason) => reason !== false);
}

function whyTaken({ fleet, request, mark, actual }: Candidate): string[] {
  const { source } = request;
  const others = CLAIMING_KINDS.flatMap((kind) => fleet.inventory.ofKind(kind)).filter((it) => it !== source);
  const claims = new Map(others.map((it) => [keyText(it), claimOf(it, actual)]));
  for (const sync of fleet.syncs.all()) {
    const key = sourceOf(sync);
    const isRecorded = keyText(key) !== keyText(source) && sync.spec.loadBalancers?.some(({ id }) => id === actual.id);
    if (isRecorded && !claims.get(keyText(key)))
      claims.set(keyText(key), `The LoadBalancerSync of ${label(key)} records it`);
  }
  const holderOf = (other: string): string => {
    if (other.startsWith(request.markPrefix)) return "another of this source's load balancers";
    if (installationPartOf(other) !== installationPartOf(mark)) return 'another installation';
    const holder = others.find((it) => other.startsWith(sourcePrefix(fleet.settings.installation, it)));
    return holder ? label(holder) : 'another source';
  };
  return [
    ...actual.marks
      .filter((it) => it !== mark)
      .map((it) => `It bears the mark of ${holderOf(it)}: security group ${it}`),
    ...claims.values(),
    actual.name.startsWith('kube-') &&
      `IBM's controller knows it by its name, and deletes it with its Service or cluster; rename it first: ibmcloud is load-balancer-update ${actual.id} --name NAME`,
    source.finalizers.includes(CLEANUP_FINALIZER) &&
      `IBM's controller has not finished with ${label(source)}; wait until its finalizer ${CLEANUP_FINALIZER} is gone`,
  ].filter((reason) => typeof reason === 'string');
}

function claimOf(other: Resource, { id, name, hostname }: ActualLoadBalancer): string | undefined {
  if (other.type === 'service') {
    if (other.ingress.some((it) => it.hostname === hostname))
      return `${label(other)} publishes its host name; change that Service's type to NodePort, which keeps its node ports`;
    const isIbms = other.loadBalancerClass === undefined && other.options.name === name;
    return isIbms
      ? `${label(other)} names it in vpc-lb-name, so IBM's controller would change or delete it`
      : undefined;
  }
  if (other.type !== 'ibm-cluster') return undefined;
  if (other.status.loadBalancers.some((it) => it.id === id)) return `${label(other)} has it in its status`;
  return other.endpoint.host === hostname ? `${label(other)} has it as its endpoint` : undefined;
}

/** The cluster would count as ready while its endpoint leads nowhere. */
function whyNotEndpoint({ request, observed, desired, actual }: Candidate): string[] {
  const { slot, published = '' } = request.desired.endpoint ?? {};
  const isServed = [actual, ...observed.loadBalancers.map((it) => it.actual)].some((it) => it?.hostname === published);
  if (slot !== desired.slot || isServed || !isCloudHostname(published)) return [];
  return [`Its host name is ${actual.hostname}, and the cluster's endpoint is ${published}`];
}

/** What clients would notice once the agent syncs. Narrowing is left out, as the spec asks for it in so many words. */
export function portRisks({ request }: Candidate, ports: PortChange[]): string[] {
  const limit = request.source.type === 'service' ? 'spec.loadBalancerSourceRanges' : 'securityGroups';
  const fixes: Record<PortChange['effect'], string | undefined> = {
    opens: 'add that port after the adoption',
    widens: `limit it with ${limit}`,
    closes: 'add it to the spec',
    'stops-serving': 'check the selectors and security groups in the spec',
    interrupted: 'give the spec the protocol and pool that it has now',
    narrows: undefined,
  };
  return ports
    .filter(({ effect, message }) => fixes[effect] && message !== 'closes')
    .map((it) => `${pathText(it)} ${it.message}; ${fixes[it.effect] ?? ''}`);
}

/** The agent waits for a new member only while the old ones are the source's own. Strangers also hint at a wrong id. */
export function memberRisks({ request, actual }: Candidate): string[] {
  const { backends, machines } = request.desired;
  // A cluster that is being restored has no machines yet, and its endpoint keeps a member whatever happens.
  if (machines?.count === 0) return [];
  const ours = new Set(backends.all.map(({ target }) => target));
  return trafficOf(actual).flatMap((path) => {
    const pool = poolNamed(actual, path.pool);
    if (path.broken || !pool || pool.members.some((it) => ours.has(it.target) && works(actual, pool, it))) return [];
    const kind = machines ? 'machine' : 'node';
    return `${pathText(path)} is served by no ${kind} of this cluster, but by ${pool.members[0]?.target ?? ''}; check the id`;
  });
}

/** `shared` is our group as it is on the load balancer that is replaced. Its rules apply from the moment it is attached. */
export function sharedGroupRisks({ actual }: Candidate, shared: SecurityGroup | undefined): string[] {
  if (!shared) return [];
  return actual.listeners.flatMap(({ protocol, port }) => {
    const inbound = flow('inbound', protocol, port);
    const before = remotesOf(actual.securityGroups, inbound);
    const more = remotesOf([shared], inbound).filter((it) => !before.some((old) => cidrContains(old, it)));
    return more.length > 0
      ? `Port ${port} would at once admit ${more.join(', ')}, as the load balancer that it replaces does`
      : [];
  });
}

/**
 * The agent detaches every group that the spec does not list. Members may admit the load balancer by such a group, as
 * IKS and OpenShift workers do, and no health check shows that before the group is gone.
 */
export function firewallRisks({ request, desired, site, actual }: Candidate, firewalls: MemberFirewalls): string[] {
  const leaving = actual.securityGroups.filter(({ id, mark }) => !mark && !site.securityGroupIds.includes(id));
  const outbound = [
    ...presentFlows(actual),
    ...desired.pools.flatMap(({ settings, memberPort }) =>
      settings && memberPort ? poolFlows(settings, [memberPort]) : [],
    ),
  ];
  const where = request.source.type === 'service' ? `${IBM_SERVICE_PREFIX}vpc-security-group` : 'securityGroups';
  return firewalls.groups.flatMap(({ name, rules }) => {
    const admitted = (each: Flow): string[] =>
      rules.filter((rule) => covers(rule, { ...each, direction: 'inbound' })).map(({ remote }) => remote);
    const staysOpen = (remotes: string[]): boolean =>
      remotes.some((it) => site.securityGroupIds.includes(it)) ||
      firewalls.subnetRanges.every((range) => remotes.some((it) => cidrContains(it, range)));
    return leaving.flatMap((group) => {
      const cut = outbound.filter((it) => admitted(it).includes(group.id) && !staysOpen(admitted(it)));
      if (cut.length === 0) return [];
      const ports = [...new Set(cut.map(({ port }) => port))].join(', ');
      return `Security group ${name} admits port ${ports} only from group ${group.name}, which the agent would detach; list ${group.name} in ${where}, or admit ${firewalls.subnetRanges.join(', ')} in ${name}`;
    });
  });
}
