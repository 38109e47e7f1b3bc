// One change as `plan` shows it, with the values that it replaces. Pure.
import type { Change } from '../../cloud/driver.ts';
import type { ActualLoadBalancer, Attributes, Member, PoolSettings } from '../../cloud/load-balancer.ts';
import { memberKey, poolNamed } from '../../desired/load-balancer.ts';
import type { Backend } from '../../desired/state.ts';
import { changeText, locks } from '../plan/change-text.ts';

/** A value that a change sets, replaces or removes. */
export interface Difference {
  field: string;
  old?: string;
  new?: string;
}

export interface ChangePreview {
  action: string;
  description: string;
  locks: boolean;
  /** 1 for what the agent can do now. Each later stage waits until the members of the one before it are healthy. */
  stage: number;
  /** What the description does not say. */
  differences: Difference[];
}

type Values = Readonly<Record<string, string | undefined>>;

/** `before` is the load balancer just before the change. `backends` give members their names. */
export function changePreview(
  change: Change,
  before?: ActualLoadBalancer,
  backends: Backend[] = [],
  stage = 1,
): ChangePreview {
  const differences = differencesOf(change, before, backends);
  return { action: change.action, description: changeText(change), locks: locks(change), stage, differences };
}

function differencesOf(change: Change, before: ActualLoadBalancer | undefined, backends: Backend[]): Difference[] {
  if (change.action === 'create-load-balancer') {
    const { subnetIds, securityGroupIds } = change.site;
    return compare({}, { subnets: listed(subnetIds), 'security groups': listed(securityGroupIds) });
  }
  if (!before) return [];
  switch (change.action) {
    case 'update-pool': {
      const old = poolNamed(before, change.pool)?.settings;
      return compare(old ? poolValues(old) : {}, poolValues(change.settings));
    }
    case 'replace-members':
      return memberDifferences(poolNamed(before, change.pool)?.members ?? [], change.members, backends);
    case 'update-listener': {
      const old = before.listeners.find(({ port }) => port === change.listener.port);
      const { pool, idleTimeout = old?.idleTimeout } = change.listener;
      return compare(
        { pool: old?.pool, 'idle timeout': seconds(old?.idleTimeout) },
        { pool, 'idle timeout': seconds(idleTimeout) },
      );
    }
    case 'set-subnets':
      return compare({ subnets: listed(before.subnetIds) }, { subnets: listed(change.subnetIds) });
    case 'set-attributes':
      return compare(before.attributes ?? {}, change.attributes);
    case 'set-tags':
      return compare(before.tags ?? {}, change.tags);
    default:
      return [];
  }
}

/** Only the fields that `next` names are compared, as a cloud has attributes and tags of its own. */
function compare(old: Values, next: Values | Attributes): Difference[] {
  return Object.entries(next).flatMap(([field, value]) => {
    const was = Object.hasOwn(old, field) ? old[field] : undefined;
    return was === value ? [] : [{ field, old: was, new: value }];
  });
}

const listed = (ids: string[]): string | undefined => ids.toSorted().join(', ') || undefined;
const seconds = (value: number | undefined): string | undefined => (value === undefined ? undefined : `${value}s`);

function poolValues({ protocol, algorithm, proxyProtocol, monitor, attributes }: PoolSettings): Values {
  return {
    protocol,
    algorithm,
    'PROXY protocol': proxyProtocol ? 'on' : 'off',
    'health check': [monitor.type, monitor.path].filter(Boolean).join(' '),
    'health check port': monitor.port?.toString() ?? "the member's",
    'health check interval': seconds(monitor.delay),
    'health check timeout': seconds(monitor.timeout),
    'health check retries': String(monitor.retries),
    'health check recoveries': monitor.recoveries?.toString(),
    ...attributes,
  };
}

function memberDifferences(old: Member[], next: Member[], backends: Backend[]): Difference[] {
  const names = new Map(backends.map(({ target, name }) => [target, ` (${name})`]));
  const onlyIn = (members: Member[], others: Member[]): string[] => {
    const shared = new Set(others.map(memberKey));
    return members.filter((it) => !shared.has(memberKey(it))).map((it) => memberKey(it) + (names.get(it.target) ?? ''));
  };
  return [
    ...onlyIn(next, old).map((member) => ({ field: 'member', new: member })),
    ...onlyIn(old, next).map((member) => ({ field: 'member', old: member })),
  ];
}
