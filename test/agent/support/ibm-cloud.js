// Somebody else's hands on the simulated cloud: plain HTTP calls that share no code with the agent.
import { eventually } from '../../support/eventually.js';

export const poolBody = (name, members = []) => ({
  name,
  algorithm: 'round_robin',
  protocol: 'tcp',
  health_monitor: { type: 'tcp', delay: 5, timeout: 2, max_retries: 2 },
  members,
});

export function ibmCloud({ simulatorUrl, simulator }) {
  let ownWrites = 0;

  async function call(method, path, body) {
    const form = new URLSearchParams({
      grant_type: 'urn:ibm:params:oauth:grant-type:apikey',
      apikey: 'by-hand',
      response_type: 'cloud_iam',
    });
    const token = await (await fetch(`${simulatorUrl}/identity/token`, { method: 'POST', body: form })).json();
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const reply = await fetch(`${simulatorUrl}/v1${path}?version=2026-03-24&generation=2`, {
      method,
      headers: {
        authorization: `Bearer ${token.access_token}`,
        accept: 'application/json',
        ...(body && { 'content-type': type }),
      },
      body: body && JSON.stringify(body),
    });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`${method} ${path}: ${reply.status} ${text}`);
    if (method !== 'GET' && path.startsWith('/load_balancers')) ownWrites++;
    return text ? JSON.parse(text) : {};
  }

  const state = () => simulator('GET', '/sim/state');
  const find = async (name) => (await state()).load_balancers.find((lb) => lb.name === name);
  const active = (name) =>
    eventually(async () => ((await find(name))?.provisioning_status === 'active' ? find(name) : undefined), {
      what: `${name} to be active`,
    });
  const pool = async (name, poolName) => (await find(name)).pools.find((it) => it.name === poolName);
  /** Waits for the lock to lift. */
  const write = (method, path, body) =>
    eventually(() => call(method, path, body), { what: `${method} ${path}`, timeout: 20_000 });

  return {
    call,
    write,
    state,
    find,
    active,
    pool,
    listener: async (name, port) => (await find(name)).listeners.find((it) => it.port === port),
    ports: async (name) => (await find(name)).listeners.map(({ port }) => port).sort((a, b) => a - b),
    members: async (name, poolName) =>
      (await pool(name, poolName))?.members.map(({ target, port }) => `${target}:${port}`).sort(),
    hold: async (name, status) =>
      simulator('PUT', `/sim/load_balancers/${(await find(name)).id}/state`, { provisioning_status: status }),
    setHealth: (target, health) => simulator('PUT', '/sim/health', { target, health }),

    /** As a provider makes it: `pools` maps each listener's port to its pool's name. */
    async create(name, pools, rest) {
      await call('POST', '/load_balancers', {
        name,
        is_public: true,
        subnets: [{ id: 'sandbox-subnet-1' }],
        pools: Object.values(pools).map((poolName) => poolBody(poolName)),
        listeners: Object.entries(pools).map(([port, poolName]) => ({
          port: +port,
          protocol: 'tcp',
          default_pool: { name: poolName },
        })),
        ...rest,
      });
      return active(name);
    },
    async addMember(name, poolName, address, port) {
      const path = `/load_balancers/${(await find(name)).id}/pools/${(await pool(name, poolName)).id}/members`;
      await write('POST', path, { port, target: { address } });
    },

    /** Starts a count. The result gives the accepted load balancer writes since then that were not made through here. */
    async countWrites() {
      const total = async () =>
        (await simulator('GET', '/sim/requests')).filter(
          ({ method, path, status }) => method !== 'GET' && path.startsWith('/v1/load_balancers') && status < 300,
        ).length - ownWrites;
      const before = await total();
      return async () => (await total()) - before;
    },
  };
}
