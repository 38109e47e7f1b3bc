// What every call to /v1 has in common: version, media types, query and ETag.
import type { Cloud } from './cloud.ts';
import { LOAD_BALANCER_OPERATIONS } from './load-balancer-operations.ts';
import { etagOf } from './load-balancers.ts';
import { copyOf, jsonOf, jsonReply, mediaTypeOf, type Received, type Reply } from './message.ts';
import { NETWORK_OPERATIONS } from './network-operations.ts';
import { routeOf, type Operations } from './operation.ts';
import type { LoadBalancer } from './records.ts';
import { invalid, Refusal } from './refusal.ts';
import type { SchemaCheck } from './schema-check.ts';
import { updateTraffic } from './traffic.ts';

const OPERATIONS: Operations = { ...LOAD_BALANCER_OPERATIONS, ...NETWORK_OPERATIONS };
/** Earlier versions have other names for policy actions, which are not simulated. */
const OLDEST_VERSION = '2025-04-08';
/** Earlier versions, such as the released Cluster API provider's, call a rule for several protocols `all`. */
const PROTOCOL_NAMES_VERSION = '2025-12-09';
/** Never in the future, even on a virtual clock that starts in 1970. */
const SIMULATED_VERSION = '2026-03-24';

function checkQuery(cloud: Cloud, query: URLSearchParams, allowed: string[] = []): void {
  const version = query.get('version');
  if (version === null) throw invalid('version is required.', 'missing_version');
  if (!/^\d{4}-\d\d-\d\d$/.test(version) || Number.isNaN(Date.parse(version))) {
    throw invalid('version must be a date.', 'invalid_version');
  }
  if (version < OLDEST_VERSION || (version > SIMULATED_VERSION && Date.parse(version) > cloud.now())) {
    throw invalid(`version must be from ${OLDEST_VERSION} to today.`, 'invalid_version_range');
  }
  if (query.get('generation') !== '2') throw invalid('generation must be 2.', 'missing_generation_parameter');
  for (const name of query.keys()) {
    if (name !== 'version' && name !== 'generation' && !allowed.includes(name))
      throw invalid(`Unknown parameter ${name}.`);
  }
}

function bodyOf(request: Received, route: string): unknown {
  if (!/application\/(json|\*)|\*\/\*/.test(request.headers.get('accept') ?? '*/*')) {
    throw new Refusal(406, 'not_acceptable', 'Replies are application/json.');
  }
  if (request.method === 'GET' || request.method === 'DELETE' || route.endsWith('/targets/{}')) {
    if (request.text !== '') throw invalid('This operation takes no body.');
    return undefined;
  }
  const wanted = request.method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
  if (mediaTypeOf(request) !== wanted)
    throw new Refusal(415, 'unsupported_media_type', `Content-Type must be ${wanted}.`);
  return jsonOf(request);
}

function withProtocols(body: unknown, names: Record<string, string>): unknown {
  if (body === undefined) return undefined;
  return JSON.parse(JSON.stringify(body), (key, value: unknown) =>
    key === 'protocol' ? (names[String(value)] ?? value) : value,
  );
}

/** The load balancers that a write to these ids bears on: one that it names, or those of a security group. */
function affectedBy(cloud: Cloud, [first = '', second = '']: string[]): Iterable<LoadBalancer> {
  const named = cloud.loadBalancers.get(first) ?? cloud.loadBalancers.get(second);
  return named ? [named] : (cloud.groups.get(first)?.targets ?? []);
}

export function callVpcApi(cloud: Cloud, request: Received, schema?: SchemaCheck): Reply {
  const { route, ids } = routeOf(request.method, request.path.slice('/v1'.length));
  const operation = OPERATIONS[route];
  if (!operation) throw new Refusal(404, 'not_found', 'No such operation.');
  checkQuery(cloud, request.query, operation.query);
  const oldNames = route.includes('/security_groups') && (request.query.get('version') ?? '') < PROTOCOL_NAMES_VERSION;
  const sent = bodyOf(request, route);
  const body = oldNames ? withProtocols(sent, { all: 'icmp_tcp_udp' }) : sent;
  schema?.request(route, body);
  const onLoadBalancer = route.endsWith(' /load_balancers/{}');
  const ifMatch = request.headers.get('if-match');
  if (ifMatch !== undefined && !onLoadBalancer) throw invalid('Only a load balancer itself takes If-Match.');
  const reply = jsonReply(operation.status, copyOf(operation.run({ cloud, ids, query: request.query, body, ifMatch })));
  if (request.method !== 'GET') for (const lb of affectedBy(cloud, ids)) updateTraffic(cloud, lb);
  schema?.reply(route, reply.status, reply.body);
  if (oldNames) reply.body = withProtocols(reply.body, { icmp_tcp_udp: 'all', any: 'all' });
  const lb = onLoadBalancer && cloud.loadBalancers.get(ids[0] ?? '');
  if (lb) reply.headers.etag = etagOf(lb);
  return reply;
}
