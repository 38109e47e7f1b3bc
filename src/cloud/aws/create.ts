// Each create looks first and checks the mark after: AWS also answers "created" when an equal resource was there.
import type { Action } from '@aws-sdk/client-elastic-load-balancing-v2';
import { CloudError, type Creation } from '../driver.ts';
import type { Attributes, ListenerSpec, PoolSettings, PoolSpec, LoadBalancerInfo } from '../load-balancer.ts';
import type { Api } from './api.ts';
import { refusal } from './errors.ts';
import { findLoadBalancer } from './load-balancers.ts';
import { register } from './members.ts';
import { healthCheckOf } from './monitor.ts';
import { readListeners } from './read.ts';
import type { Region } from './region.ts';
import { checkUserTags, MARK_TAG, POOL_TAG, toPairs } from './tags.ts';
import { findTargetGroups, portOf, targetGroupName } from './target-groups.ts';

/** A load balancer of ours, as its target groups and listeners need it. */
export interface Parent {
  id: string;
  vpcId: string;
  mark: string;
  /** The mark is among them. */
  tags: Attributes;
}

function owned<T>(resource: T | undefined, isOurs: (resource: T) => boolean, what: string): T {
  if (resource === undefined) throw new CloudError('unavailable', `AWS does not show the new ${what} yet`);
  if (!isOurs(resource)) throw refusal(`The ${what} exists and does not bear this source's mark`);
  return resource;
}

export function forwardTo(TargetGroupArn: string): Action[] {
  return [{ Type: 'forward', TargetGroupArn }];
}

export async function setPoolAttributes(api: Api, arn: string, { attributes = {} }: PoolSettings): Promise<void> {
  const Attributes = toPairs(attributes);
  if (Attributes.length > 0) await api('modifyTargetGroupAttributes', { TargetGroupArn: arn, Attributes });
}

export async function setAttributes(api: Api, arn: string, attributes: Attributes = {}): Promise<void> {
  const Attributes = toPairs(attributes);
  if (Attributes.length > 0) await api('modifyLoadBalancerAttributes', { LoadBalancerArn: arn, Attributes });
}

/** Returns the target group's ARN. */
export async function createPool({ api, targetGroups }: Region, parent: Parent, pool: PoolSpec): Promise<string> {
  const Name = targetGroupName(parent.mark, parent.vpcId, pool.name);
  let [group] = await findTargetGroups(api, { Names: [Name] });
  if (!group) {
    await api('createTargetGroup', {
      Name,
      TargetType: 'instance',
      Protocol: 'TCP',
      Port: portOf(pool.name),
      VpcId: parent.vpcId,
      Tags: toPairs({ ...parent.tags, [POOL_TAG]: pool.name }),
      ...healthCheckOf(pool.settings.monitor),
    });
    [group] = await findTargetGroups(api, { Names: [Name] });
  }
  const { arn } = owned(
    group,
    (found) => found.mark === parent.mark && found.pool === pool.name,
    `target group ${Name}`,
  );
  targetGroups.remember(arn, parent.mark);
  await setPoolAttributes(api, arn, pool.settings);
  // A target that is refused stays missing, so the next plan asks for it alone and reports why.
  await register(api, arn, pool.members);
  return arn;
}

export function checkListener({ port, protocol, pool, routes }: ListenerSpec): void {
  if (protocol !== 'tcp' || pool === undefined || routes.length > 0) {
    throw refusal(`Listener ${port} must be tcp, with a pool and without routes, on AWS`);
  }
}

export async function createListener(api: Api, parent: Parent, port: number, poolArn: string): Promise<void> {
  await api('createListener', {
    LoadBalancerArn: parent.id,
    Protocol: 'TCP',
    Port: port,
    DefaultActions: forwardTo(poolArn),
    Tags: toPairs(parent.tags),
  });
}

export async function createLoadBalancer(region: Region, { spec, site, mark }: Creation): Promise<LoadBalancerInfo> {
  const { api } = region;
  if (spec.family !== 'network') throw refusal('Only network load balancers are supported on AWS');
  checkUserTags(spec.tags ?? {});
  spec.listeners.forEach(checkListener);
  const tags = { ...spec.tags, [MARK_TAG]: mark };
  let found = await findLoadBalancer(api, { Names: [spec.name] });
  if (!found) {
    await api('createLoadBalancer', {
      Name: spec.name,
      Type: 'network',
      Scheme: spec.public ? 'internet-facing' : 'internal',
      Subnets: site.subnetIds,
      SecurityGroups: site.securityGroupIds.length > 0 ? site.securityGroupIds : undefined,
      Tags: toPairs(tags),
    });
    found = await findLoadBalancer(api, { Names: [spec.name] });
  }
  const info = owned(found, ({ marks }) => marks.includes(mark), `load balancer ${spec.name}`);
  region.loadBalancers.remember(info.id, mark);
  await setAttributes(api, info.id, spec.attributes);
  const parent = { id: info.id, vpcId: info.vpcId, mark, tags };
  const taken = new Set((await readListeners(api, info.id)).map(({ Port }) => Port));
  for (const pool of spec.pools) {
    const arn = await createPool(region, parent, pool);
    const missing = spec.listeners.filter((listener) => listener.pool === pool.name && !taken.has(listener.port));
    for (const { port } of missing) await createListener(api, parent, port, arn);
  }
  return info;
}
