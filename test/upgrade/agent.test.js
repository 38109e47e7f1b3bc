// Today's agent takes over what a release stored and built.
import t from 'tap';
import { powerVs } from '../agent/support/objects.js';
import { world } from '../agent/support/world.js';
import { allowTime } from '../support/control-plane.js';
import { eventually } from '../support/eventually.js';
import { FIXTURES } from './fixtures.js';
import { restore } from './restore.js';

const isSync = ({ kind }) => kind === 'LoadBalancerSync';
const nameOf = ({ kind, metadata }) => `${kind} ${metadata.name}`;

/** What users and other controllers rely on. */
const published = ({ metadata: { uid, finalizers }, spec, status }) => ({
  ...{ uid, finalizers, spec },
  addresses: status?.loadBalancer,
  loadBalancers: status?.loadBalancers ?? status?.network?.loadBalancers,
});

allowTime(t);
for (const { version, read } of FIXTURES) {
  await t.test(`after an upgrade from ${version}`, async (t) => {
    const w = await world(t, { values: { policy: read('policy.yaml') } });
    const { api, cloud } = w;
    const state = read('state.yaml');
    let stored;
    await w.crashAgent(async () => {
      stored = await restore(w, state);
      await w.simulator('DELETE', '/sim/requests');
    });
    const named = (name) => stored.find((object) => nameOf(object) === name);

    // The restored status already says Synced, so only the agent's own metrics show that it has compared each source.
    const syncs = stored.filter(isSync);
    const compared = async () => (await w.agents()[0].metrics()).match(/^lbwarden_source_pending_changes\{/gm)?.length;
    await w.becomes(t, compared, syncs.length, 'the agent finds every source');
    await w.rest();

    const writes = (await w.simulator('GET', '/sim/requests')).filter(({ method }) => method !== 'GET');
    t.strictSame(writes, [], 'it writes to no load balancer and no security group');
    for (const before of syncs) {
      const summary = ({ metadata: { uid }, status: { mode, conditions, loadBalancers } }) => ({
        ...{ uid, mode },
        ids: loadBalancers.map(({ id }) => id),
        conditions: ['Ready', 'Synced'].map((wanted) => conditions.find(({ type }) => type === wanted).status),
      });
      t.strictSame(summary(await api.get(before)), summary(before), `${nameOf(before)} is still ready and synced`);
    }
    const others = stored.filter((object) => !isSync(object));
    const now = await Promise.all(others.map(api.get));
    t.strictSame(now.map(published), others.map(published), 'endpoints, node ports and finalizers are as they were');

    // Only the restored LoadBalancerSync says that this listener is the agent's to remove.
    await api.patch(named('IBMPowerVSCluster managed'), powerVs('ibm-main').withEntries([{ name: 'managed-api' }]));
    await w.becomes(t, () => cloud.ports('managed-api'), [6443], 'it removes a listener that the release added');

    // Only the marks say that these load balancers are the agent's to delete.
    const owners = others.filter(({ metadata }) => metadata.finalizers?.includes('lbwarden.dev/load-balancers'));
    for (const object of [...others.filter(({ kind }) => kind.endsWith('Machine')), ...owners])
      await api.delete(object);
    for (const owner of owners)
      await eventually(async () => !(await api.get(owner)), { what: `${nameOf(owner)} to go` });
    const { load_balancers, security_groups } = await cloud.state();
    t.strictSame(
      [...load_balancers, ...security_groups.filter((group) => !group.is_default)].map(({ name }) => name).sort(),
      ['managed-api', 'observed-api'],
      "it deletes all that the release built, and nothing of the provider's",
    );
  });
}
