// Turns one edit into one call.
import { memberKey } from '../../desired/load-balancer.ts';
import { CloudError, type Edit } from '../driver.ts';
import type {
  ActualListener,
  ActualLoadBalancer,
  ActualPool,
  FirewallRule,
  ListenerSpec,
  Member,
  SecurityGroup,
} from '../load-balancer.ts';
import { path, type IbmApi } from './api.ts';
import { listenerBody, memberBody, policyBody, poolBody, ruleBody, settingsBody } from './bodies.ts';

type Call = Parameters<IbmApi['write']>;

export async function editLoadBalancer(api: IbmApi, target: ActualLoadBalancer, edit: Edit): Promise<void> {
  const base = path`/load_balancers/${target.id}`;
  if (edit.action === 'set-subnets') await api.patchWithEtag(base, { subnets: edit.subnetIds.map((id) => ({ id })) });
  else await api.write(...callFor(base, target, edit));
}

function callFor(base: string, target: ActualLoadBalancer, edit: Exclude<Edit, { action: 'set-subnets' }>): Call {
  const { family } = target;
  const pool = (name: string): ActualPool =>
    found(`pool ${name}`, target.pools, (candidate) => candidate.name === name);
  const listener = (port: number): ActualListener =>
    found(`listener ${port}`, target.listeners, (candidate) => candidate.port === port);
  const poolPath = (name: string): string => base + path`/pools/${pool(name).id}`;
  const memberPath = (name: string, member: Member): string => {
    const key = memberKey(member);
    return (
      poolPath(name) + path`/members/${found(`member ${key}`, pool(name).members, (it) => memberKey(it) === key).id}`
    );
  };
  const listenerPath = (port: number): string => base + path`/listeners/${listener(port).id}`;
  const defaultPool = (spec: Pick<ListenerSpec, 'pool'>): { id: string } | undefined =>
    spec.pool ? { id: pool(spec.pool).id } : undefined;

  switch (edit.action) {
    case 'create-pool':
      return ['POST', `${base}/pools`, poolBody(edit.pool, family)];
    case 'update-pool':
      return ['PATCH', poolPath(edit.pool), settingsBody(edit.settings, family, null)];
    case 'delete-pool':
      return ['DELETE', poolPath(edit.pool)];
    case 'add-member':
      return ['POST', `${poolPath(edit.pool)}/members`, memberBody(edit.member, pool(edit.pool).settings, family)];
    case 'remove-member':
      return ['DELETE', memberPath(edit.pool, edit.member)];
    case 'swap-member':
      return ['PATCH', memberPath(edit.pool, edit.old), memberBody(edit.member, pool(edit.pool).settings, family)];
    case 'replace-members': {
      const members = edit.members.map((member) => memberBody(member, pool(edit.pool).settings, family));
      return ['PUT', `${poolPath(edit.pool)}/members`, { members }];
    }
    case 'create-listener': {
      const policies = edit.listener.routes.map((route, i) => policyBody(route.hostname, pool(route.pool).id, i + 1));
      const body = listenerBody(edit.listener, defaultPool(edit.listener));
      return ['POST', `${base}/listeners`, policies.length > 0 ? { ...body, policies } : body];
    }
    case 'update-listener': {
      const { port, idleTimeout } = edit.listener;
      const body = { default_pool: defaultPool(edit.listener) ?? null, idle_connection_timeout: idleTimeout };
      return ['PATCH', listenerPath(port), body];
    }
    case 'delete-listener':
      return ['DELETE', listenerPath(edit.port)];
    case 'add-route': {
      const body = policyBody(edit.route.hostname, pool(edit.route.pool).id, freePriority(listener(edit.port)));
      return ['POST', `${listenerPath(edit.port)}/policies`, body];
    }
    case 'remove-route':
      return ['DELETE', listenerPath(edit.port) + path`/policies/${edit.id}`];
    case 'add-rule':
      return ['POST', path`/security_groups/${edit.groupId}/rules`, ruleBody(edit.rule)];
    case 'remove-rule':
      return ['DELETE', path`/security_groups/${edit.groupId}/rules/${edit.id}`];
    case 'attach-security-group':
      return ['PUT', path`/security_groups/${edit.groupId}/targets/${target.id}`];
    case 'detach-security-group':
      return ['DELETE', path`/security_groups/${edit.groupId}/targets/${target.id}`];
    case 'delete-load-balancer':
      return ['DELETE', base];
    case 'set-attributes':
    case 'set-tags':
      throw new CloudError('refused', `IBM Cloud load balancers do not support ${edit.action}`);
  }
}

/** A part is missing only when the cloud refused the earlier change that would have made it. */
function found<T>(what: string, items: T[], test: (item: T) => boolean): T {
  const item = items.find(test);
  if (item === undefined) throw new CloudError('refused', `There is no ${what} yet`);
  return item;
}

function freePriority({ routes }: ActualListener): number {
  const taken = new Set(routes.map((route) => route.priority));
  let priority = 1;
  while (taken.has(priority)) priority++;
  return priority;
}

/** Gives exactly these rules to a security group that no load balancer uses, such as one left from an earlier spec. */
export async function setRules(api: IbmApi, { id, rules }: SecurityGroup, wanted: FirewallRule[]): Promise<void> {
  const keyOf = (rule: FirewallRule): string => JSON.stringify(ruleBody(rule));
  const missing = new Map(wanted.map((rule) => [keyOf(rule), rule]));
  for (const rule of rules.filter((it) => !missing.delete(keyOf(it))))
    await api.write('DELETE', path`/security_groups/${id}/rules/${rule.id}`);
  for (const rule of missing.values()) await api.write('POST', path`/security_groups/${id}/rules`, ruleBody(rule));
}
