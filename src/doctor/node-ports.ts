// Checks that the nodes' security groups let the load balancers reach the node ports.
import { flow, remotesOf, type Flow } from '../agent/plan/traffic.ts';
import type { AttachedGroup, IbmAccount, Subnet } from '../cloud/ibm/account.ts';
import type { DesiredPool } from '../desired/state.ts';
import { cidrContains, cidrFamily } from '../model/cidr.ts';
import { inRange, rangeText, type Range } from '../model/limits.ts';
import type { ClusterNode } from '../model/read.ts';
import { counted } from '../model/text.ts';
import type { WantedLoadBalancer } from './needs.ts';
import { findNodeGroups, type NodeGroups } from './node-groups.ts';
import { defineCheck, grouped, someOf, vpcCommands, type Result } from './result.ts';

const NODE_PORTS = defineCheck('node-ports');
/** Kubernetes' default, from which the next Service or control plane will get its ports. */
const NODE_PORT_RANGE: Range = [30000, 32767];

export interface PlacedLoadBalancer {
  /** Absent for the chart's default subnets, where the next load balancer will be. */
  wanted?: WantedLoadBalancer;
  subnets: Subnet[];
  /** Its security groups. A rule may admit one of them in place of the subnets. */
  groupIds: string[];
}

interface Inputs {
  region: string;
  placed: PlacedLoadBalancer[];
  groups: AttachedGroup[];
  nodes: ClusterNode[];
}

/** Traffic that has to reach the nodes. */
interface Traffic extends Flow {
  from: string;
  groupIds: string[];
  /** It comes from the clients themselves, whose address a network load balancer keeps. */
  fromClients: boolean;
}

export async function checkNodePorts(
  account: IbmAccount,
  { region, groups, nodes, ...inputs }: Inputs,
): Promise<Result[]> {
  const placed = inputs.placed.filter(({ wanted }) => !wanted || wanted.desired.placement.defaultSubnets);
  if (nodes.length === 0) return [NODE_PORTS.unchecked('The cluster has no Node that could be a member')];
  if (placed.length === 0) return [NODE_PORTS.unchecked("The load balancers' subnets were not found")];
  const vpcIds = new Set(placed.flatMap(({ subnets }) => subnets.map(({ vpc }) => vpc.id)));
  const found = await findNodeGroups(account, nodes, groups, vpcIds);
  return grouped(found, (it) => it.groups.map(({ id }) => id)).flatMap((alike) => {
    const [first] = alike[0].groups;
    const names = `${counted(alike.length, 'node')} (${someOf(alike.map(({ node }) => node.name))})`;
    if (!first) {
      const message = `No security group was found in ${region} for ${names}, by instance id, address or cluster id`;
      return NODE_PORTS.unchecked(message, 'compare their group with docs/guides/services.md#the-nodes-security-group');
    }
    const result = checkGroups(region, alike, placed, names);
    if (vpcIds.has(first.vpc.id)) return result;
    const elsewhere = defineCheck('subnets').warning(
      `The load balancers' subnets are not in VPC ${first.vpc.name}, which has ${names}`,
      "name subnets of that VPC in the chart's agent.ibm.subnets, unless a transit gateway joins the two",
      ...vpcCommands(region, ['subnets', '--vpc', first.vpc.id]),
    );
    return [elsewhere, result];
  });
}

/** Several smaller blocks may add up to the one that the traffic comes from. */
function admits(groups: AttachedGroup[], traffic: Traffic): boolean {
  const { from, groupIds } = traffic;
  const remotes = remotesOf(groups, traffic);
  if (remotes.some((remote) => cidrContains(remote, from) || groupIds.includes(remote))) return true;
  const sizeOf = (cidr: string): number => 2 ** (32 - Number(cidr.split('/')[1]));
  const parts = remotes.filter((remote) => cidrFamily(remote) === 4 && cidrContains(from, remote));
  const distinct = parts.filter((part) => !parts.some((other) => other !== part && cidrContains(other, part)));
  return distinct.reduce((sum, part) => sum + sizeOf(part), 0) === sizeOf(from);
}

function trafficTo(
  { memberPort, settings }: DesiredPool,
  { wanted, subnets, groupIds }: PlacedLoadBalancer,
): Traffic[] {
  if (!memberPort || !settings || !wanted) return [];
  const fromSubnets = (wanted: Flow): Traffic[] =>
    subnets.map(({ cidr }) => ({ ...wanted, from: cidr, groupIds, fromClients: false }));
  const data = flow('inbound', settings.protocol, memberPort);
  const { family, sourceRanges } = wanted.desired;
  return [
    ...fromSubnets(flow('inbound', 'tcp', settings.monitor.port ?? memberPort)),
    ...(family === 'network'
      ? sourceRanges.map((from) => ({ ...data, from, groupIds: [], fromClients: true }))
      : fromSubnets(data)),
  ];
}

/** The verdict can change only at a port where a rule begins or ends, so those ports stand for the whole range. */
function trafficInRange(groups: AttachedGroup[], { subnets }: PlacedLoadBalancer): Traffic[] {
  const edges = groups.flatMap(({ rules }) => rules.flatMap(({ portMin, portMax }) => [portMin, portMax + 1]));
  const ports = [...new Set([NODE_PORT_RANGE[0], ...edges])].filter((port) => inRange(port, NODE_PORT_RANGE));
  return subnets.flatMap(({ cidr }) =>
    ports.map((port) => ({ ...flow('inbound', 'tcp', port), from: cidr, groupIds: [], fromClients: false })),
  );
}

/** Checks nodes that have the same groups. */
function checkGroups(region: string, alike: NodeGroups[], placed: PlacedLoadBalancer[], names: string): Result {
  const groups = alike[0]?.groups ?? [];
  const here = new Set(alike.map(({ node }) => node.name));
  const subject = `Security group ${groups.map(({ name }) => name).join(' with ')}, of ${names},`;
  const fixFor = (blocked: Traffic[]): [string, ...string[]] => {
    const rules = blocked.map(({ protocol, port, from, fromClients }) => {
      // Clients get the one port that they need. Subnets get the range, so that the next Service needs no rule.
      const [min, max] = !fromClients && inRange(port, NODE_PORT_RANGE) ? NODE_PORT_RANGE : [port, port];
      const ports = ['--port-min', min, '--port-max', max];
      return ['security-group-rule-add', groups[0]?.id ?? '', 'inbound', protocol, ...ports, '--remote', from];
    });
    return ['add these inbound rules', ...vpcCommands(region, ...rules)];
  };

  const needed = placed.flatMap((loadBalancer) =>
    (loadBalancer.wanted?.desired.pools ?? [])
      .filter(({ candidates }) => candidates?.nodes.some(({ name }) => here.has(name)))
      .flatMap((pool) => trafficTo(pool, loadBalancer))
      .map((traffic) => ({ ...traffic, source: loadBalancer.wanted?.source ?? '' })),
  );
  const blocked = needed.filter((traffic) => !admits(groups, traffic));
  if (blocked.length > 0) {
    const ports = someOf(blocked.map(({ protocol, port }) => `${protocol} ${port}`));
    const [from, sources] = [someOf(blocked.map((it) => it.from)), someOf(blocked.map((it) => it.source))];
    const message = `${subject} does not admit ${ports} from ${from}, so ${sources} cannot reach them`;
    return NODE_PORTS.failed(message, ...fixFor(blocked));
  }

  const future = placed.filter(({ wanted }) => !wanted).flatMap((it) => trafficInRange(groups, it));
  const shut = future.filter((traffic) => !admits(groups, traffic));
  if (shut.length === 0) return NODE_PORTS.passed(`${subject} admits the load balancers on the node ports`);
  const from = someOf(shut.map((it) => it.from));
  const range = `the node ports ${rangeText(NODE_PORT_RANGE)} from ${from}`;
  // While sources work, the rules may be meant as they are: port by port, or for some of the nodes only.
  const hasSources = placed.some(({ wanted }) => wanted);
  return hasSources || shut.length < future.length
    ? NODE_PORTS.warning(`${subject} does not admit all of ${range}, which a new source may need`, ...fixFor(shut))
    : NODE_PORTS.failed(`${subject} does not admit ${range}, so every member would stay faulted`, ...fixFor(shut));
}
