import type { TargetDescription, TargetHealth } from '@aws-sdk/client-elastic-load-balancing-v2';
import { memberKey } from '../../desired/load-balancer.ts';
import type { ActualMember, ActualPool, Member } from '../load-balancer.ts';
import type { Api } from './api.ts';
import { hasCode, unless, type AwsError } from './errors.ts';

/** `unhealthy.draining` is a registered target that fails its checks, and whose connections are given time. */
const HEALTH: Record<string, ActualMember['health']> = {
  healthy: 'ok',
  unhealthy: 'faulted',
  'unhealthy.draining': 'faulted',
};

function targetOf({ target, port }: Member): TargetDescription {
  return { Id: target, Port: port };
}

function hasLeft({ State, Reason }: TargetHealth = {}): boolean {
  return State === 'draining' || Reason === 'Target.DeregistrationInProgress' || Reason === 'Target.NotRegistered';
}

export async function readMembers(api: Api, arn: string, defaultPort = 0): Promise<ActualMember[]> {
  const { TargetHealthDescriptions = [] } = await api('describeTargetHealth', { TargetGroupArn: arn });
  return TargetHealthDescriptions.filter((each) => !hasLeft(each.TargetHealth)).map(({ Target, TargetHealth }) => {
    const member = { target: Target?.Id ?? '', port: Target?.Port ?? defaultPort };
    return { ...member, id: memberKey(member), health: HEALTH[TargetHealth?.State ?? ''] ?? 'unknown' };
  });
}

/** Registers all that can be, and returns the refusal of one that cannot, such as a stopped instance. */
export async function register(api: Api, arn: string, members: Member[]): Promise<AwsError | undefined> {
  if (members.length === 0) return undefined;
  try {
    await api('registerTargets', { TargetGroupArn: arn, Targets: members.map(targetOf) });
    return undefined;
  } catch (error) {
    if (!hasCode(error, 'InvalidTarget', 'ValidationError', 'TooManyTargets', 'TooManyRegistrationsForTargetId'))
      throw error;
    if (members.length === 1) return error;
  }
  const refusals = [];
  for (const member of members) refusals.push(await register(api, arn, [member]));
  return refusals.find(Boolean);
}

export async function deregister(api: Api, arn: string, members: Member[]): Promise<void> {
  if (members.length === 0) return;
  const call = api('deregisterTargets', { TargetGroupArn: arn, Targets: members.map(targetOf) });
  // The provider's machine controller deregisters too, and may have come first.
  if ((await unless(call, 'InvalidTarget')) || members.length === 1) return;
  for (const member of members) await deregister(api, arn, [member]);
}

/** Members that stay are not touched, so they keep their health and connections. */
export async function replaceMembers(api: Api, pool: ActualPool, wanted: Member[]): Promise<void> {
  const without = (all: Member[], some: Member[]): Member[] => {
    const ids = new Set(some.map(memberKey));
    return all.filter((member) => !ids.has(memberKey(member)));
  };
  const refused = await register(api, pool.id, without(wanted, pool.members));
  await deregister(api, pool.id, without(pool.members, wanted));
  if (refused) throw refused;
}
