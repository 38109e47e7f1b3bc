// What every call to /v1 has in common: version, media types, query and ETag.
import type { Cloud } from './cloud.ts';
import { LOAD_BALANCER_OPERATIONS } from './load-balancer-operations.ts';
import { etagOf } from './load-balancers.ts';
import { copyOf, jsonOf, jsonReply, mediaTypeOf, type Received, type Reply } from './message.ts';
import { NETWORK_OPERATIONS } from './network-operations.ts';
import { routeOf, type Operations } from './operation.ts';
import { invalid, Refusal } from './refusal.ts';
import type { SchemaCheck } from './schema-check.ts';

const OPERATIONS: Operations = { ...LOAD_BALANCER_OPERATIONS, ...NETWORK_OPERATIONS };
/** Earlier versions have other names for protocols and actions, which are not simulated. */
const OLDEST_VERSION = '2025-12-09';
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

export function callVpcApi(cloud: Cloud, request: Received, schema?: SchemaCheck): Reply {
  const { route, ids } = routeOf(request.method, request.path.slice('/v1'.length));
  const operation = OPERATIONS[route];
  if (!operation) throw new Refusal(404, 'not_found', 'No such operation.');
  checkQuery(cloud, request.query, operation.query);
  const body = bodyOf(request, route);
  schema?.request(route, body);
  const onLoadBalancer = route.endsWith(' /load_balancers/{}');
  const ifMatch = request.headers.get('if-match');
  if (ifMatch !== undefined && !onLoadBalancer) throw invalid('Only a load balancer itself takes If-Match.');
  const reply = jsonReply(operation.status, copyOf(operation.run({ cloud, ids, query: request.query, body, ifMatch })));
  schema?.reply(route, reply.status, reply.body);
  const lb = onLoadBalancer && cloud.loadBalancers.get(ids[0] ?? '');
  if (lb) reply.headers.etag = etagOf(lb);
  return reply;
}
