import { idOf, type Identity, type newPolicy, type newRule, type policyPatch, type rulePatch } from './bodies.ts';
import type { Cloud } from './cloud.ts';
import { checkProtocolsAgree } from './pools.ts';
import type { Destination, Listener, LoadBalancer, Policy, Rule } from './records.ts';
import { checkName, checkQuota, checkRange, conflict, invalid, referred } from './refusal.ts';
import type { Value } from './shape.ts';

export interface InListener {
  cloud: Cloud;
  lb: LoadBalancer;
  listener: Listener;
}

type Target = Identity & Pick<Destination, 'http_status_code' | 'uri' | 'url'> & { listener?: Identity };
const REDIRECT_CODES = [301, 302, 303, 307, 308];

function checkedRedirect(redirect: Destination): Destination {
  if (REDIRECT_CODES.includes(redirect.http_status_code ?? 0)) return redirect;
  throw invalid(`http_status_code must be one of ${REDIRECT_CODES.join(', ')}.`);
}

export function httpsRedirectTo(lb: LoadBalancer, target: Target, old?: Destination): Destination {
  const listener = target.listener ? lb.listeners.get(idOf(target.listener)) : old?.listener;
  if (referred(listener, 'listener').spec.protocol !== 'https') throw invalid('A redirect needs an https listener.');
  const { http_status_code, uri } = { ...old, ...target };
  return checkedRedirect({ listener, http_status_code, uri });
}

function destinationOf({ lb, listener }: InListener, policy: Policy, target?: Target): Destination | undefined {
  if (!target) {
    if (policy.action !== 'reject' && !policy.target) throw invalid(`${policy.action} needs a target.`);
    return policy.target;
  }
  switch (policy.action) {
    case 'reject':
      throw invalid('reject takes no target.');
    case 'forward_to_pool': {
      const pool = referred(lb.pools.get(idOf(target)), 'pool');
      checkProtocolsAgree(listener.spec.protocol, pool.spec.protocol);
      return { pool };
    }
    case 'forward_to_listener':
      if (idOf(target) === listener.id) throw invalid('A listener cannot forward to itself.');
      return { listener: referred(lb.listeners.get(idOf(target)), 'listener') };
    case 'https_redirect':
      return httpsRedirectTo(lb, target, policy.target);
    case 'redirect': {
      const { http_status_code, url } = { ...policy.target, ...target };
      if (!url) throw invalid('redirect needs a url.');
      return checkedRedirect({ http_status_code, url });
    }
  }
}

function checkPolicy({ lb, listener }: InListener, policy: Policy): void {
  if (lb.family === 'network') throw invalid('The network family has no policies.');
  if (listener.spec.protocol === 'tcp' && !policy.action.startsWith('forward_')) {
    throw invalid('A tcp listener can only forward.');
  }
  checkName(policy.name);
  checkRange('priority', policy.priority, [1, 10]);
  for (const other of listener.policies.values()) {
    if (other.id === policy.id) continue;
    if (other.name === policy.name) throw conflict('A policy has that name.', 'policy_duplicate_name');
    if (other.priority === policy.priority) throw conflict('A policy has that priority.', 'policy_duplicate_priority');
  }
}

export function addPolicy(place: InListener, body: Value<typeof newPolicy>): Policy {
  const { cloud, listener } = place;
  const { name = cloud.newName(), action, priority, rules = [] } = body;
  checkQuota(listener.policies.size + 1, cloud.settings.quotas.policies, 'over_quota');
  const policy: Policy = { ...cloud.newChild(listener, 'policies'), name, action, priority, rules: new Map() };
  checkPolicy(place, policy);
  policy.target = destinationOf(place, policy, body.target);
  for (const rule of rules) addPolicyRule(place, policy, rule);
  listener.policies.set(policy.id, policy);
  return policy;
}

export function updatePolicy(place: InListener, policy: Policy, patch: Value<typeof policyPatch>): Policy {
  const changed = { ...patch, target: destinationOf(place, policy, patch.target) };
  checkPolicy(place, { ...policy, ...changed });
  return Object.assign(policy, changed, { state: 'update_pending' });
}

function checkedRule(listener: Listener, spec: Rule['spec']): Rule['spec'] {
  checkRange('The length of value', spec.value.length, [1, 128]);
  if (listener.spec.protocol === 'tcp' && spec.type !== 'sni_hostname') {
    throw invalid('A tcp listener takes only sni_hostname rules.');
  }
  if (spec.field !== undefined && !['header', 'query', 'body'].includes(spec.type)) {
    throw invalid(`A ${spec.type} rule has no field.`);
  }
  if (spec.condition !== 'matches_regex' && spec.type.endsWith('hostname') && spec.value.includes('*')) {
    throw invalid('value takes no wildcards; use matches_regex.');
  }
  return spec;
}

export function addPolicyRule({ cloud, listener }: InListener, policy: Policy, body: Value<typeof newRule>): Rule {
  checkQuota(policy.rules.size + 1, cloud.settings.quotas.policyRules, 'over_quota');
  const rule = { ...cloud.newChild(policy, 'rules'), spec: checkedRule(listener, body) };
  policy.rules.set(rule.id, rule);
  return rule;
}

export function updatePolicyRule(listener: Listener, rule: Rule, patch: Value<typeof rulePatch>): Rule {
  return Object.assign(rule, { spec: checkedRule(listener, { ...rule.spec, ...patch }), state: 'update_pending' });
}
