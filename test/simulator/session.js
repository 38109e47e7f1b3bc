import { handleControl } from '../../src/sandbox/simulator/controls.ts';
import { Simulator } from '../../src/sandbox/simulator/simulator.ts';
import { upstream } from '../support/upstream.js';

export const SCHEMA_FILE = upstream('reference/ibm-vpc-api.schema.json');
export const QUERY = 'version=2026-03-24&generation=2';
export const FORM = { 'content-type': 'application/x-www-form-urlencoded' };
export const API_KEY_GRANT = 'grant_type=urn:ibm:params:oauth:grant-type:apikey&apikey=key';
export const MONITOR = { type: 'tcp', delay: 5, timeout: 2, max_retries: 2 };
export const NETWORK = { profile: { name: 'network-fixed' } };

export const pool = (name, more) => ({
  name,
  algorithm: 'round_robin',
  protocol: 'tcp',
  health_monitor: MONITOR,
  ...more,
});
export const member = (address, port = 6443) => ({ target: { address }, port });
export const instance = (id, port = 6443) => ({ target: { id }, port });
export const loadBalancer = (name, more) => ({ name, is_public: true, subnets: [{ id: 'sandbox-subnet-1' }], ...more });

/** A reply as `201` or `409 the_code`. */
export const outcome = ({ status, body }) =>
  [status, body?.errors?.[0].code].filter((part) => part !== undefined).join(' ');

/** A simulator on a virtual clock, and a client that is logged in to it. */
export function session(settings) {
  let time = 0;
  const sim = new Simulator({ now: () => time, schemaFile: SCHEMA_FILE, ...settings });
  const login = (body = API_KEY_GRANT) => sim.handle({ method: 'POST', path: '/identity/token', headers: FORM, body });
  const authorization = `Bearer ${login().body.access_token}`;
  const wait = (ms = 200) => (time += ms);
  const call = (method, path, body, headers) =>
    sim.handle({
      method,
      path: `/v1${path}${path.includes('?') ? '&' : '?'}${QUERY}`,
      headers: {
        authorization,
        'Content-Type': `application/${method === 'PATCH' ? 'merge-patch+' : ''}json`,
        ...headers,
      },
      body,
    });
  /** A call that has to succeed, and the wait for its lock. */
  const done = (...request) => {
    const reply = call(...request);
    if (reply.status >= 300) throw new Error(`${request[0]} ${request[1]}: ${JSON.stringify(reply.body)}`);
    if (request[0] !== 'GET') wait();
    return reply.body;
  };
  /** Makes an item, and gives it with its path. */
  const make = (collection, body) => {
    const item = done('POST', collection, body);
    return { ...item, path: `${collection}/${item.id}` };
  };
  const control = (method, path, body) => handleControl(sim, { method, path: `/sim${path}`, body });
  return { sim, authorization, login, wait, call, done, make, control, get: (path) => done('GET', path) };
}
