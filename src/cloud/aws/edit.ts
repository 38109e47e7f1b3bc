import { memberKey } from '../../desired/load-balancer.ts';
import type { Edit } from '../driver.ts';
import type { ActualListener, ActualLoadBalancer, ActualPool, Attributes } from '../load-balancer.ts';
import type { Api } from './api.ts';
import {
  checkListener,
  createListener,
  createPool,
  forwardTo,
  setAttributes,
  setPoolAttributes,
  type Parent,
} from './create.ts';
import { refusal, unless } from './errors.ts';
import { deregister, register, replaceMembers } from './members.ts';
import { healthCheckOf } from './monitor.ts';
import type { Region } from './region.ts';
import { checkUserTags, toPairs } from './tags.ts';
import { POOL_NAME } from './target-groups.ts';

function parentOf({ id, name, vpcId, marks: [mark], tags = {} }: ActualLoadBalancer): Parent {
  if (!mark) throw refusal(`Load balancer ${name} bears no mark`);
  // Only AWS itself may set tags under `aws:`.
  return { id, vpcId, mark, tags: Object.fromEntries(Object.entries(tags).filter(([key]) => !key.startsWith('aws:'))) };
}

function poolOf(target: ActualLoadBalancer, name: string | undefined): ActualPool {
  const pool = target.pools.find((each) => each.name === name);
  if (!pool) throw refusal(`Load balancer ${target.name} has no target group for pool ${name ?? ''}`);
  return pool;
}

function listenerOf(target: ActualLoadBalancer, port: number): ActualListener {
  const listener = target.listeners.find((each) => each.port === port);
  if (!listener) throw refusal(`Load balancer ${target.name} has no listener on port ${port}`);
  return listener;
}

export async function deleteTargetGroup(api: Api, arn: string): Promise<void> {
  await unless(api('deleteTargetGroup', { TargetGroupArn: arn }), 'TargetGroupNotFound');
}

async function editPool(api: Api, pool: ActualPool, edit: Extract<Edit, { pool: string }>): Promise<void> {
  switch (edit.action) {
    case 'update-pool':
      await api('modifyTargetGroup', { TargetGroupArn: pool.id, ...healthCheckOf(edit.settings.monitor) });
      return setPoolAttributes(api, pool.id, edit.settings);
    case 'delete-pool':
      if (!POOL_NAME.test(pool.name)) throw refusal(`Target group ${pool.name} is not ours to delete`);
      return deleteTargetGroup(api, pool.id);
    case 'add-member': {
      const refused = await register(api, pool.id, [edit.member]);
      if (refused) throw refused;
      return;
    }
    case 'remove-member':
      return deregister(api, pool.id, [edit.member]);
    case 'swap-member':
      return replaceMembers(api, pool, [
        ...pool.members.filter((it) => memberKey(it) !== memberKey(edit.old)),
        edit.member,
      ]);
    case 'replace-members':
      return replaceMembers(api, pool, edit.members);
  }
}

/** The load balancer comes last: its tags are the ones compared, so an edit that is cut short is planned again. */
async function setTags(api: Api, target: ActualLoadBalancer, tags: Attributes): Promise<void> {
  checkUserTags(tags);
  const pools = target.pools.filter(({ name }) => POOL_NAME.test(name));
  for (const { id } of [...pools, ...target.listeners, target])
    await api('addTags', { ResourceArns: [id], Tags: toPairs(tags) });
}

function deleteListener(api: Api, { id }: ActualListener): Promise<unknown> {
  return unless(api('deleteListener', { ListenerArn: id }), 'ListenerNotFound');
}

export async function applyEdit(region: Region, target: ActualLoadBalancer, edit: Edit): Promise<unknown> {
  const { api } = region;
  const parent = parentOf(target);
  const LoadBalancerArn = target.id;
  switch (edit.action) {
    case 'create-pool':
      return createPool(region, parent, edit.pool);
    case 'create-listener':
      checkListener(edit.listener);
      return createListener(api, parent, edit.listener.port, poolOf(target, edit.listener.pool).id);
    case 'update-listener': {
      const listener = listenerOf(target, edit.listener.port);
      // A listener cannot be without a target group. To let go of one, it goes, and the next plan makes it anew.
      if (edit.listener.pool === undefined) return deleteListener(api, listener);
      const DefaultActions = forwardTo(poolOf(target, edit.listener.pool).id);
      return api('modifyListener', { ListenerArn: listener.id, DefaultActions });
    }
    case 'delete-listener':
      return deleteListener(api, listenerOf(target, edit.port));
    case 'set-subnets':
      return api('setSubnets', { LoadBalancerArn, Subnets: edit.subnetIds });
    case 'attach-security-group':
    case 'detach-security-group': {
      const attaches = edit.action === 'attach-security-group';
      const others = target.securityGroupIds.filter((id) => id !== edit.groupId && !(attaches && id === edit.replaces));
      const SecurityGroups = attaches ? [...others, edit.groupId] : others;
      return api('setSecurityGroups', { LoadBalancerArn, SecurityGroups });
    }
    case 'set-attributes':
      return setAttributes(api, target.id, edit.attributes);
    case 'set-tags':
      return setTags(api, target, edit.tags);
    case 'delete-load-balancer':
      if (target.attributes?.['deletion_protection.enabled'] === 'true') {
        throw refusal(
          `Load balancer ${target.name} has deletion protection; switch it off in AWS to let it be deleted`,
        );
      }
      return api('deleteLoadBalancer', { LoadBalancerArn });
    case 'add-route':
    case 'remove-route':
    case 'add-rule':
    case 'remove-rule':
      throw refusal(`${edit.action} is not supported on AWS`);
    default:
      return editPool(api, poolOf(target, edit.pool), edit);
  }
}
