// Loads a fixture through the public APIs of IBM Cloud and Kubernetes. Both assign new ids, which replace the recorded ones.

const byId = (id) => ({ id });

function groupBody({ name, vpc, rules }) {
  const ruleBody = ({ direction, protocol, port_min, port_max, remote }) => ({
    ...{ direction, protocol, port_min, port_max },
    remote: { cidr_block: remote },
  });
  return { name, vpc: byId(vpc), rules: rules.map(ruleBody) };
}

/** A network load balancer refuses the fields of an application one, even at their defaults. */
function loadBalancerBody({ name, family, is_public, subnets, resource_group, pools, listeners }, groupIds) {
  const isApplication = family === 'application';
  return {
    name,
    is_public,
    profile: isApplication ? undefined : { name: 'network-fixed' },
    subnets: subnets.map(byId),
    resource_group: byId(resource_group),
    security_groups: groupIds.length > 0 ? groupIds.map(byId) : undefined,
    pools: pools.map(({ name, algorithm, protocol, proxy_protocol, health_monitor, members }) => ({
      ...{ name, algorithm, protocol, health_monitor },
      proxy_protocol: isApplication ? proxy_protocol : undefined,
      members: members.map(({ port, target }) => ({
        port,
        target: isApplication ? { address: target } : byId(target),
      })),
    })),
    listeners: listeners.map(({ port, protocol, idle_connection_timeout, default_pool }) => ({
      ...{ port, protocol, idle_connection_timeout },
      default_pool: { name: default_pool },
    })),
  };
}

async function restoreLoadBalancer(cloud, recorded, newIds) {
  const groupIds = recorded.security_groups.flatMap((id) => newIds.get(id) ?? []);
  await cloud.call('POST', '/load_balancers', loadBalancerBody(recorded, groupIds));
  const { id, hostname, pools, listeners } = await cloud.active(recorded.name);
  const poolId = (name) => pools.find((pool) => pool.name === name).id;
  newIds.set(recorded.id, id).set(recorded.hostname, hostname);
  for (const pool of recorded.pools) newIds.set(pool.id, poolId(pool.name));
  for (const listener of recorded.listeners) {
    newIds.set(listener.id, listeners.find(({ port }) => port === listener.port).id);
    for (const { action, priority, pool, rules } of listener.policies) {
      const path = `/load_balancers/${id}/listeners/${newIds.get(listener.id)}/policies`;
      await cloud.write('POST', path, { action, priority, rules, target: byId(poolId(pool)) });
    }
  }
  await cloud.active(recorded.name);
}

/** Resolves to the objects as they were stored. Owners come before the objects that they own in a fixture. */
export async function restore({ api, cloud }, { securityGroups, loadBalancers, objects }) {
  const newIds = new Map();
  for (const group of securityGroups) {
    newIds.set(group.id, (await cloud.call('POST', '/security_groups', groupBody(group))).id);
  }
  await Promise.all(loadBalancers.map((recorded) => restoreLoadBalancer(cloud, recorded, newIds)));

  const stored = [];
  for (const recorded of objects) {
    const object = JSON.parse(JSON.stringify(recorded).replace(/[\w.-]+/g, (word) => newIds.get(word) ?? word));
    stored.push(await api.create({ ...object, metadata: { ...object.metadata, uid: undefined } }));
    newIds.set(recorded.metadata.uid, stored.at(-1).metadata.uid);
  }
  return stored;
}
