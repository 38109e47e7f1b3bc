// The simulator's controls over HTTP, below /sim. They need no token, meet no faults and are not logged.
import { errorReply, jsonOf, jsonReply, receive, type Reply, type Request } from './message.ts';
import { backendState, newInstance, newNamed, newSecurityGroup, newSubnet } from './network.ts';
import { routeOf } from './operation.ts';
import { STATES } from './records.ts';
import { found, Refusal } from './refusal.ts';
import { object, oneOf, parse, text } from './shape.ts';
import type { Simulator } from './simulator.ts';

type Control = (simulator: Simulator, call: { ids: string[]; query: URLSearchParams; body: unknown }) => unknown;

const newState = object({ provisioning_status: oneOf(...STATES) }, {});
const newHealth = object({ target: text, health: oneOf('ok', 'faulted', 'unknown') }, {});

const CONTROLS: Record<string, Control> = {
  'GET /requests': (sim, { query }) => sim.requests({ details: query.get('details') === 'true' }),
  'DELETE /requests': (sim) => sim.clearRequests(),
  'GET /state': (sim) => sim.state(),
  'GET /traffic': (sim) => sim.traffic(),
  'DELETE /traffic': (sim) => sim.resetDowntime(),
  'GET /settings': (sim) => sim.configure({}),
  'PATCH /settings': (sim, { body }) => sim.configure(body),
  'DELETE /tokens': (sim) => sim.revokeTokens(),
  'PUT /load_balancers/{}/state'(sim, { ids: [id = ''], body }) {
    const state = parse(newState, body);
    sim.setState(id, state.provisioning_status);
    return state;
  },
  'PUT /load_balancers/{}/pools/{}/instance_group': (sim, { ids: [id = '', pool = ''] }) => sim.sealPool(id, pool),
  'PUT /health'(sim, { body }) {
    const { target, health } = parse(newHealth, body);
    sim.setHealth(target, health);
  },
  'PUT /backends': (sim, { body }) => sim.setBackend(parse(backendState, body)),
  'POST /resource_groups': (sim, { body }) => sim.addResourceGroup(parse(newNamed, body)),
  'POST /vpcs': (sim, { body }) => sim.addVpc(parse(newNamed, body)),
  'POST /subnets': (sim, { body }) => sim.addSubnet(parse(newSubnet, body)),
  'POST /security_groups': (sim, { body }) => sim.addSecurityGroup(parse(newSecurityGroup, body)),
  'POST /instances': (sim, { body }) => sim.addInstance(parse(newInstance, body)),
  'DELETE /instances/{}': (sim, { ids: [id = ''] }) => sim.deleteInstance(id),
};

export function handleControl(simulator: Simulator, sent: Request): Reply {
  const request = receive(sent);
  const { route, ids } = routeOf(request.method, request.path.slice('/sim'.length));
  try {
    const body = found(CONTROLS[route], 'control')(simulator, { ids, query: request.query, body: jsonOf(request) });
    return jsonReply(body === undefined ? 204 : 200, body);
  } catch (error) {
    if (error instanceof Refusal) return errorReply(error, 'none');
    throw error;
  }
}
