// Checks one IBM Cloud region with the caller's credentials: the rights to read, the subnets and the quotas.
import { CloudError } from '../cloud/driver.ts';
import type { AttachedGroup, IbmAccount, Subnet } from '../cloud/ibm/account.ts';
import type { Family, LoadBalancerInfo, Placement, Site } from '../cloud/load-balancer.ts';
import type { ClusterNode } from '../model/read.ts';
import { counted, messageOf } from '../model/text.ts';
import type { RegionNeeds, WantedLoadBalancer } from './needs.ts';
import { checkNodePorts, type PlacedLoadBalancer } from './node-ports.ts';
import { commandLine, defineCheck, grouped, someOf, vpcCommands, type Result } from './result.ts';

const CREDENTIALS = defineCheck('your-credentials');
const SUBNETS = defineCheck('subnets');
const QUOTA = defineCheck('quota');
const NODE_PORTS = defineCheck('node-ports');

/** IBM's defaults, for each family in a region and for each VPC. No API tells whether they were raised. */
export const DEFAULT_QUOTAS = { loadBalancers: 50, securityGroups: 100 };
const LOW_QUOTA_SHARE = 0.1;
/** What IBM asks to keep free in each subnet of a load balancer, for scaling and maintenance. */
const SPARE_ADDRESSES = { onlySubnet: 16, oneOfSeveral: 8 };

export interface RegionSettings {
  /** As in "your API key". */
  credentials: string;
  /** Undefined: IBM's default. */
  quotas: Partial<typeof DEFAULT_QUOTAS>;
  nodes: ClusterNode[];
}

/** A placement that was looked up, with the load balancers that have it. Without any, it is the chart's default. */
interface Located {
  site: Site;
  subnets: Subnet[];
  wanted: WantedLoadBalancer[];
}

export function notChecked(why: string, fix?: string): Result[] {
  return [SUBNETS, QUOTA, NODE_PORTS].map((check) => check.unchecked(why, fix));
}

export async function checkRegion(
  account: IbmAccount,
  needs: RegionNeeds,
  settings: RegionSettings,
): Promise<Result[]> {
  const { region, wanted } = needs;
  const lists = [account.loadBalancers(), account.subnets(), account.securityGroups()] as const;
  const settled = await Promise.allSettled(lists);
  const faults = ['load balancers', 'subnets', 'security groups'].flatMap((what, index) => {
    const result = settled[index];
    return result?.status === 'rejected' ? [{ what, error: result.reason as unknown }] : [];
  });
  if (faults[0]) {
    const failure = readFailure(faults.map(({ what }) => what).join(', '), faults[0].error, region, settings);
    return [failure, ...notChecked(`The account could not be read in ${region}`)];
  }
  const [loadBalancers, subnets, groups] = await Promise.all(lists);

  // IBM leaves out of a list what the caller may not see, so a list that succeeds does not prove the right.
  const existing = new Map(loadBalancers.map((it) => [it.id, it]));
  const seen = wanted.filter(({ seenActive }) => seenActive);
  const hidden = seen.filter(({ id = '' }) => !existing.has(id));
  const notShown = [
    `In ${region}, ${settings.credentials} does not show the load balancers that the agent sees for ${someOf(hidden.map(({ source }) => source))}`,
    "use credentials of the agent's account, with the Viewer role; or the load balancers have just been deleted",
    GRANT_VIEWER,
  ] as const;
  // Credentials that show some of them are of the right account, and the others may have just been deleted.
  if (hidden.length > 0 && hidden.length === seen.length)
    return [
      CREDENTIALS.failed(...notShown),
      ...notChecked(`Your credentials show only a part of what is in ${region}`),
    ];

  const { located, problems } = await locateAll(account, needs, { existing, subnets });
  const placed = located.flatMap(({ site, subnets, wanted }): PlacedLoadBalancer[] =>
    wanted.length === 0
      ? [{ subnets, groupIds: [] }]
      : wanted.map((it) => {
          const groupIds = [...site.securityGroupIds, ...(existing.get(it.id ?? '')?.markedGroupIds ?? [])];
          return { wanted: it, subnets, groupIds };
        }),
  );
  const counts = [
    counted(loadBalancers.length, 'load balancer'),
    counted(subnets.length, 'subnet'),
    counted(groups.length, 'security group'),
  ];
  const nodePorts = needs.defaults
    ? await NODE_PORTS.run(() => checkNodePorts(account, { region, placed, groups, nodes: settings.nodes }))
    : [];
  return [
    hidden.length > 0
      ? CREDENTIALS.warning(...notShown)
      : CREDENTIALS.passed(`In ${region}, ${settings.credentials} reads ${counts.join(', ')}`),
    ...problems,
    ...checkSubnets(region, located, existing),
    ...checkLoadBalancerQuota(needs, existing, settings),
    ...checkGroupQuota(located, groups, existing, settings),
    ...nodePorts,
  ];
}

const GRANT_VIEWER = 'ibmcloud iam user-policy-create USER --roles Viewer --service-name is';

function readFailure(what: string, error: unknown, region: string, { credentials }: RegionSettings): Result {
  const message = `In ${region}, ${credentials} cannot list ${what}: ${messageOf(error)}`;
  if (!(error instanceof CloudError)) throw error;
  if (error.lasting) {
    const create = commandLine('ibmcloud', 'iam', 'api-key-create', 'lbwarden-doctor');
    return CREDENTIALS.failed(message, 'set IBMCLOUD_APIKEY to a valid key', create);
  }
  if (error.kind === 'refused') {
    const fix = "have the Viewer role granted to the credentials' owner (for a service ID, use service-policy-create)";
    return CREDENTIALS.failed(message, fix, GRANT_VIEWER);
  }
  const fix = "check the region's name, and that this machine reaches the endpoints (--ibm-endpoints, HTTPS_PROXY)";
  return CREDENTIALS.failed(message, fix);
}

async function locateAll(
  account: IbmAccount,
  { region, wanted, defaults }: RegionNeeds,
  { existing, subnets }: { existing: ReadonlyMap<string, LoadBalancerInfo>; subnets: Subnet[] },
): Promise<{ located: Located[]; problems: Result[] }> {
  const subnetsById = new Map(subnets.map((it) => [it.id, it]));
  const currentOf = ({ id = '' }: WantedLoadBalancer): string[] => existing.get(id)?.subnetIds ?? [];
  const owned = wanted.filter((it) => it.owned);
  const placements = grouped(owned, (it) => [it.desired.placement, currentOf(it)]).map(
    (alike): [Placement, string[], WantedLoadBalancer[]] => [alike[0].desired.placement, currentOf(alike[0]), alike],
  );
  if (defaults) placements.unshift([defaults, [], []]);

  const located: Located[] = [];
  const failures: { error: CloudError; wanted: WantedLoadBalancer[] }[] = [];
  // One at a time, as all but the first are answered from what the first has read.
  for (const [placement, current, wanted] of placements) {
    try {
      const site = await account.locate(placement, current);
      located.push({ site, wanted, subnets: site.subnetIds.flatMap((id) => subnetsById.get(id) ?? []) });
    } catch (error) {
      if (!(error instanceof CloudError)) throw error;
      failures.push({ error, wanted });
    }
  }
  const problems = grouped(failures, ({ error }) => error.message).map((alike) => {
    const [{ error }] = alike;
    const message = `In ${region}, for ${someOf(alike.flatMap(usersOf))}: ${error.message}`;
    // A name that matches nothing has no HTTP status. Any other error is a read that failed.
    if (error.kind !== 'refused' || error.status !== undefined) return SUBNETS.unchecked(message);
    const lists = [...vpcCommands(region, ['subnets'], ['security-groups']), 'ibmcloud resource groups'];
    return SUBNETS.failed(message, 'name what exists, with all subnets in one VPC', ...lists);
  });
  return { located, problems };
}

function usersOf({ wanted }: { wanted: WantedLoadBalancer[] }): string[] {
  return wanted.length > 0 ? wanted.map(({ source }) => source) : ["the chart's agent.ibm values"];
}

const isToCreate = ({ id = '', desired }: WantedLoadBalancer, existing: ReadonlyMap<string, unknown>): boolean =>
  !desired.reference && !existing.has(id);

function checkSubnets(region: string, located: Located[], existing: ReadonlyMap<string, unknown>): Result[] {
  const uses = located.flatMap((place) => place.subnets.map((subnet) => ({ subnet, ...place })));
  const bySubnet = grouped(uses, ({ subnet }) => subnet.id);
  const faults = bySubnet.flatMap((all): Result[] => {
    const { id, name, status, freeAddresses, vpc, zone } = all[0].subnet;
    const subject = `Subnet ${name}, of ${someOf(all.flatMap(usersOf))},`;
    if (status !== 'available') {
      const fix = 'wait until it is available, or name another';
      return [SUBNETS.failed(`${subject} is ${status}`, fix, ...vpcCommands(region, ['subnet', id]))];
    }
    const spare = all.some((it) => it.subnets.length === 1) ? SPARE_ADDRESSES.onlySubnet : SPARE_ADDRESSES.oneOfSeveral;
    if (freeAddresses >= spare) return [];
    const takesMore = all.some(({ wanted }) => wanted.length === 0 || wanted.some((it) => isToCreate(it, existing)));
    const create = ['subnet-create', `lbwarden-${zone}`, vpc.id, '--zone', zone, '--ipv4-address-count', 256];
    return [
      (takesMore ? SUBNETS.failed : SUBNETS.warning)(
        `${subject} has room for ${freeAddresses} more of the ${spare} spare addresses that a load balancer needs`,
        'free some addresses, or create a larger subnet and name that',
        ...vpcCommands(region, create),
      ),
    ];
  });
  if (faults.length > 0 || bySubnet.length === 0) return faults;
  const subnets = bySubnet.map(([{ subnet }]) => subnet);
  const [names, vpcs] = [someOf(subnets.map(({ name }) => name)), someOf(subnets.map(({ vpc }) => vpc.name))];
  const least = subnets.reduce((fewest, it) => Math.min(fewest, it.freeAddresses), Infinity);
  return [SUBNETS.passed(`In ${region}, found ${names} in VPC ${vpcs}, each with ${least} free addresses or more`)];
}

interface Usage {
  /** As in "application load balancers in us-south". */
  what: string;
  used: number;
  /** Those that sources ask for and that do not exist yet. */
  toCreate: number;
  /** The quota that the user gave, and IBM's default. */
  given: number | undefined;
  assumed: number;
  flag: string;
  /** What takes one. */
  note: string;
}

function quotaResult({ what, used, toCreate, given, assumed, flag, note }: Usage): Result {
  if (given === undefined && used > assumed) {
    return QUOTA.unchecked(`There are ${used} ${what}, so the default quota of ${assumed} was raised`, `pass ${flag}`);
  }
  const quota = given ?? assumed;
  const left = quota - used - toCreate;
  const waiting = toCreate > 0 ? `, and sources ask for ${toCreate} more` : '';
  const usage = `${used} of ${quota} ${what} exist${waiting}`;
  const fix = `run \`lbwarden prune --orphans\` to see orphans that can go, or ask IBM Cloud support to raise the quota and then pass ${flag}`;
  if (left < 0 || used >= quota) return QUOTA.failed(`${usage}, so a create will be refused`, fix);
  const message = `${usage}, which leaves ${left}; ${note}`;
  return left <= quota * LOW_QUOTA_SHARE ? QUOTA.warning(message, fix) : QUOTA.passed(message);
}

function checkLoadBalancerQuota(
  { region, wanted }: RegionNeeds,
  existing: ReadonlyMap<string, LoadBalancerInfo>,
  { quotas }: RegionSettings,
): Result[] {
  const notes: [Family, string][] = [
    ['application', 'each hosted control plane takes one'],
    ['network', 'each Service with the nlb feature takes one'],
  ];
  return notes.flatMap(([family, note]) => {
    const used = [...existing.values()].filter((it) => it.family === family).length;
    const asked = wanted.filter(({ desired }) => desired.family === family);
    if (family === 'network' && asked.length === 0) return [];
    return quotaResult({
      what: `${family} load balancers in ${region}`,
      used,
      toCreate: asked.filter((it) => isToCreate(it, existing)).length,
      given: quotas.loadBalancers,
      assumed: DEFAULT_QUOTAS.loadBalancers,
      flag: '--load-balancer-quota',
      note,
    });
  });
}

function checkGroupQuota(
  located: Located[],
  groups: AttachedGroup[],
  existing: ReadonlyMap<string, unknown>,
  { quotas }: RegionSettings,
): Result[] {
  const groupsByVpc = new Map(grouped(groups, ({ vpc }) => vpc.id).map((all) => [all[0].vpc.id, all.length]));
  return grouped(located, ({ site }) => site.vpcId).map((here) => {
    const [{ site, subnets }] = here;
    return quotaResult({
      what: `security groups in VPC ${subnets[0]?.vpc.name ?? site.vpcId}`,
      used: groupsByVpc.get(site.vpcId) ?? 0,
      toCreate: here.flatMap(({ wanted }) => wanted).filter((it) => isToCreate(it, existing)).length,
      given: quotas.securityGroups,
      assumed: DEFAULT_QUOTAS.securityGroups,
      flag: '--security-group-quota',
      note: 'each load balancer that lbwarden owns takes one',
    });
  });
}
