// The request bodies of the VPC API: fields, types and enums. Ranges and rules across fields are the handlers'.
import { either, flag, integer, list, nullable, object, oneKey, oneOf, text } from './shape.ts';

const childIdentity = oneKey('id', 'href');
const identity = oneKey('id', 'href', 'crn');
const byId = object({ id: text }, {});
const byCrn = object({ crn: text }, {});
export const protocol = oneOf('tcp', 'udp', 'http', 'https');

const memberTarget = oneKey('address', 'id', 'crn', 'href');
export const newMember = object({ port: integer, target: memberTarget }, { weight: integer });
export const memberPatch = object({}, { port: integer, target: memberTarget, weight: integer });
export const memberSet = object({ members: list(newMember) }, {});

const monitorCore = { delay: integer, max_retries: integer, timeout: integer, type: oneOf('tcp', 'http', 'https') };
export const monitor = object(monitorCore, { port: integer, url_path: text });
const algorithm = oneOf('round_robin', 'weighted_round_robin', 'least_connections');
const persistenceType = oneOf('app_cookie', 'http_cookie', 'source_ip');
const failsafeAction = oneOf('bypass', 'drop', 'fail', 'forward');
const poolCore = { algorithm, protocol, health_monitor: monitor };
const poolOptions = { name: text, proxy_protocol: oneOf('disabled', 'v1', 'v2') };
const inlinePoolOptions = {
  ...poolOptions,
  members: list(newMember),
  session_persistence: object({ type: persistenceType }, { cookie_name: text }),
};
export const newPool = object(poolCore, {
  ...inlinePoolOptions,
  failsafe_policy: object({}, { action: failsafeAction, target: childIdentity }),
});
export const poolPatch = object(
  {},
  {
    ...poolCore,
    ...poolOptions,
    health_monitor: object(monitorCore, { port: nullable(integer), url_path: nullable(text) }),
    session_persistence: object({}, { type: persistenceType, cookie_name: text }),
    failsafe_policy: object({}, { action: failsafeAction, target: nullable(childIdentity) }),
  },
);

const ruleCore = {
  condition: oneOf('contains', 'equals', 'matches_regex'),
  type: oneOf('body', 'header', 'hostname', 'path', 'query', 'sni_hostname'),
  value: text,
};
export const newRule = object(ruleCore, { field: text });
export const rulePatch = object({}, { ...ruleCore, field: text });

const redirectCore = { http_status_code: integer, listener: childIdentity };
const redirect = object(redirectCore, { uri: text });
const redirectPatch = object({}, { ...redirectCore, uri: text });
const urlRedirect = { http_status_code: integer, url: text };
export const newPolicy = object(
  {
    action: oneOf('forward_to_listener', 'forward_to_pool', 'https_redirect', 'redirect', 'reject'),
    priority: integer,
  },
  { name: text, rules: list(newRule), target: either(childIdentity, either(redirect, object(urlRedirect, {}))) },
);
export const policyPatch = object(
  {},
  { name: text, priority: integer, target: either(childIdentity, either(redirectPatch, object({}, urlRedirect))) },
);

const listenerOptions = {
  accept_proxy_protocol: flag,
  certificate_instance: byCrn,
  connection_limit: integer,
  https_redirect: redirect,
  idle_connection_timeout: integer,
  port: integer,
  port_max: integer,
  port_min: integer,
};
export const newListener = object(
  { protocol },
  { ...listenerOptions, default_pool: childIdentity, policies: list(newPolicy) },
);
export const listenerPatch = object(
  {},
  { ...listenerOptions, protocol, default_pool: nullable(childIdentity), https_redirect: nullable(redirectPatch) },
);

const dnsFields = { instance: byCrn, zone: byId };
export const dns = object(dnsFields, {});
const logging = object({}, { datapath: object({}, { active: flag }) });
export const newLoadBalancer = object(
  { is_public: flag, subnets: list(identity) },
  {
    name: text,
    profile: oneKey('name', 'href'),
    resource_group: byId,
    security_groups: list(identity),
    pools: list(object(poolCore, inlinePoolOptions)),
    listeners: list(object({ protocol }, { ...listenerOptions, default_pool: object({ name: text }, {}) })),
    dns,
    logging,
    route_mode: flag,
    is_private_path: flag,
  },
);
export const loadBalancerPatch = object(
  {},
  { name: text, subnets: list(identity), dns: nullable(object({}, dnsFields)), logging },
);

/** IP protocols go by number, except these, which have names. */
const NAMED_PROTOCOLS = {
  icmp: 1,
  ip_in_ip: 4,
  tcp: 6,
  udp: 17,
  rsvp: 46,
  gre: 47,
  esp: 50,
  ah: 51,
  vrrp: 112,
  l2tp: 115,
  sctp: 132,
};
const protocolNames = new Map(Object.entries(NAMED_PROTOCOLS).map(([name, number]) => [number, name]));
const ipProtocols = Array.from({ length: 256 }, (_, number) => protocolNames.get(number) ?? `number_${number}`);
export const newGroupRule = object(
  { direction: oneOf('inbound', 'outbound'), protocol: oneOf('any', 'icmp_tcp_udp', ...ipProtocols) },
  {
    name: text,
    ip_version: oneOf('ipv4'),
    local: oneKey('cidr_block', 'address'),
    remote: oneKey('cidr_block', 'address', 'id', 'href', 'crn'),
    port_min: integer,
    port_max: integer,
    type: integer,
    code: integer,
  },
);
export const newGroup = object({ vpc: identity }, { name: text, resource_group: byId, rules: list(newGroupRule) });

export interface Identity {
  id?: string;
  href?: string;
  crn?: string;
}

/** An href and a CRN both end in the id. */
export function idOf({ id, href, crn }: Identity): string {
  return id ?? href?.split('/').at(-1) ?? crn?.split(':').at(-1) ?? '';
}
