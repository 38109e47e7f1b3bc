// The part of the Cluster API provider, as its machine controllers play it: they add members and never remove one.
import { setTimeout as sleep } from 'node:timers/promises';

const addressOf = (machine) => machine.status?.addresses?.[0]?.address;

function powerVsMembers(cluster, machine, lb) {
  const entry = cluster.spec.loadBalancers.map((it) => it.provision ?? it).find(({ name }) => name === lb.name);
  const labels = machine.metadata.labels;
  return lb.pools.flatMap((pool) => {
    const listener = lb.listeners.find((it) => it.default_pool === pool.name);
    const declared = entry.additionalListeners?.find(({ port }) => port === listener?.port);
    // Any other pool would have it add every machine on port 0, which fails the pass.
    if (!declared && listener?.port !== 6443) throw new Error(`pool ${pool.name} has no listener of the spec`);
    const wanted = Object.entries(declared?.selector?.matchLabels ?? {});
    const joins =
      wanted.length > 0
        ? wanted.every(([key, value]) => labels[key] === value)
        : 'cluster.x-k8s.io/control-plane' in labels;
    return joins ? [{ pool, port: listener.port }] : [];
  });
}

function vpcMembers(cluster, machine, lb) {
  const listed = (machine.spec.loadBalancerPoolMembers ?? []).filter(
    ({ loadBalancer }) => loadBalancer.name === lb.name,
  );
  return listed.map(({ pool, port }) => ({ pool: lb.pools.find(({ name }) => name === pool.name), port }));
}

/** Runs until `stop()`. `added` lists its writes, and `failure` is what stopped its latest round, if anything did. */
export function playProvider({ api, cloud }, cluster, names) {
  const provider = { added: [], rounds: 0, failure: undefined };
  const membersOf = cluster.kind === 'IBMVPCCluster' ? vpcMembers : powerVsMembers;
  let running = true;

  async function round() {
    const stored = await api.get(cluster);
    const machines = await api.list({ ...cluster, kind: cluster.kind.replace('Cluster', 'Machine') });
    for (const machine of machines.filter((it) => addressOf(it) && !it.metadata.deletionTimestamp)) {
      for (const name of names) {
        const lb = await cloud.find(name);
        if (lb.provisioning_status !== 'active') throw new Error(`${name} is not active`);
        const address = addressOf(machine);
        const absent = membersOf(stored, machine, lb).find(
          ({ pool }) => !pool.members.some(({ target }) => target === address),
        );
        if (!absent) continue;
        await cloud.call('POST', `/load_balancers/${lb.id}/pools/${absent.pool.id}/members`, {
          port: absent.port,
          target: { address },
        });
        provider.added.push(`${absent.pool.name} ${address}`);
        return;
      }
    }
  }

  const loop = (async () => {
    while (running) {
      provider.failure = await round().catch((error) => error.message);
      provider.rounds++;
      await sleep(50);
    }
  })();
  provider.stop = () => ((running = false), loop);
  return provider;
}
