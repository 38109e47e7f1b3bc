// Scripts of the order in which other controllers are published to write. They are not those controllers.
import { localMonitor } from '../../test/agent/support/ibm-controller.js';

/** IBM's controller polls a busy load balancer this often. */
const POLL_MS = 8000;

export async function untilActive({ cloud, clock }, id) {
  while ((await cloud.get(`/load_balancers/${id}`)).provisioning_status !== 'active') await clock.sleep(POLL_MS);
}

/** Plays `plan(pools)` on a load balancer again and again, waiting for the lock before each write, until `stopped()`. */
async function follow(rig, id, stopped, plan) {
  const { cloud, clock } = rig;
  const base = `/load_balancers/${id}`;
  while (!stopped()) {
    await untilActive(rig, id);
    const pools = await cloud.items(`${base}/pools`);
    const listeners = await cloud.items(`${base}/listeners`);
    for (const pool of pools) {
      pool.path = `${base}/pools/${pool.id}`;
      pool.members = await cloud.items(`${pool.path}/members`);
      pool.port = listeners.find((it) => it.default_pool.id === pool.id).port;
    }
    for (const write of plan(pools)) {
      await untilActive(rig, id);
      await cloud.write(...write);
    }
    await clock.sleep(POLL_MS);
  }
}

function memberWrites({ path, members }, addresses, port) {
  const body = (address) => ({ port, target: { address } });
  const missing = addresses.filter((address) => !members.some(({ target }) => target.address === address));
  const unwanted = members.filter(({ target }) => !addresses.includes(target.address));
  return {
    adds: missing.map((address) => ['POST', `${path}/members`, body(address)]),
    removes: unwanted.map(({ id }) => ['DELETE', `${path}/members/${id}`]),
    replace: ['PUT', `${path}/members`, { members: addresses.map(body) }],
  };
}

/**
 * IBM's controller for Services: delete members, update pools, add members, with one PUT for two or more changes in a
 * pool. Kubernetes offers it nodes whether or not they are ready, and it manages no security group.
 */
export function ibmController(rig, [id], { source, stopped }) {
  return follow(rig, id, stopped, (pools) => {
    const addresses = rig.server.list({ plural: 'nodes' }).map(({ status }) => status.addresses[0].address);
    const { spec } = rig.server.get({ plural: 'services', ...source.metadata });
    const steps = { removes: [], updates: [], adds: [] };
    for (const pool of pools) {
      const { nodePort } = spec.ports.find(({ port }) => port === pool.port);
      const { adds, removes, replace } = memberWrites(pool, addresses, nodePort);
      if (spec.externalTrafficPolicy === 'Local' && pool.health_monitor.type !== 'http') {
        steps.updates.push(['PATCH', pool.path, { health_monitor: localMonitor(spec) }]);
      }
      if (adds.length + removes.length > 1) steps.updates.push(replace);
      else {
        steps.removes.push(...removes);
        steps.adds.push(...adds);
      }
    }
    return Object.values(steps).flat();
  });
}

/** The Cluster API provider adds one member a write. On VPC it removes a deleted machine's, and on PowerVS it never does. */
export const provider =
  ({ removes }) =>
  (rig, ids, { stopped }) => {
    const plan = (pools) => {
      const addresses = rig.server
        .list({ plural: 'ibmpowervsmachines' })
        .map(({ status }) => status.addresses[0].address);
      const writes = pools.map((pool) => memberWrites(pool, addresses, pool.port));
      return writes.flatMap((it) => [...it.adds, ...(removes ? it.removes : [])]);
    };
    return Promise.all(ids.map((id) => follow(rig, id, stopped, plan)));
  };

/** Neither controller applies source ranges. This is the least that a person would do: add the new rules, then delete the old. */
export async function rulesByHand({ cloud, clock, server }, [id], { source }) {
  await clock.sleep(POLL_MS);
  const { spec } = server.get({ plural: 'services', ...source.metadata });
  const path = `/security_groups/${(await cloud.get(`/load_balancers/${id}`)).security_groups[0].id}/rules`;
  const rules = (await cloud.items(path)).filter(({ direction }) => direction === 'inbound');
  for (const cidr_block of spec.loadBalancerSourceRanges) {
    if (rules.some(({ remote }) => remote.cidr_block === cidr_block)) continue;
    for (const { port } of spec.ports) {
      await cloud.write('POST', path, {
        direction: 'inbound',
        protocol: 'tcp',
        port_min: port,
        port_max: port,
        remote: { cidr_block },
      });
    }
  }
  for (const rule of rules) {
    if (!spec.loadBalancerSourceRanges.includes(rule.remote.cidr_block))
      await cloud.write('DELETE', `${path}/${rule.id}`);
  }
}
