import { once } from 'node:events';
import t from 'tap';
import { connect } from '../../src/kube/connect.ts';
import { runAsLeader } from '../../src/kube/lease.ts';
import { controlPlane } from '../support/control-plane.js';
import { eventually } from '../support/eventually.js';
import { apiProxy } from './api-proxy.js';
import { recordingLog } from './recording.js';

const cluster = await controlPlane(t, { standIns: false });
const { api } = cluster;
const SHORT = { leaseMs: 5000, renewDeadlineMs: 3000, retryMs: 200 };
/** It cannot run out during a test, so any change of leader has another cause. */
const ENDLESS = { leaseMs: 3_600_000, renewDeadlineMs: 1_800_000, retryMs: 200 };

function election(t, name, timings) {
  const history = [];
  const lease = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { name } };
  async function leadUntilStopped(identity, leading) {
    history.push(`+${identity}`);
    await once(leading, 'abort');
    history.push(`-${identity}`);
  }
  function join(identity, { kubeconfig = cluster.kubeconfig, lead = leadUntilStopped } = {}) {
    const controller = new AbortController();
    const options = { ...connect({ kubeconfig }), name, identity, timings, log: recordingLog() };
    const done = runAsLeader({ ...options, signal: controller.signal }, (leading) => lead(identity, leading));
    const stop = () => (controller.abort(), done);
    t.teardown(() => stop().catch(() => undefined));
    return { stop, done };
  }
  return { history, lease, join, spec: async () => (await api.get(lease)).spec };
}

t.test('of candidates that start together one leads, and hands over when it stops', async (t) => {
  const { history, join, spec } = election(t, 'handover', ENDLESS);
  const candidates = Object.fromEntries(['a', 'b', 'c'].map((identity) => [identity, join(identity)]));
  const first = await eventually(spec);
  await eventually(async () => (await spec()).renewTime !== first.renewTime);
  t.same(history, [`+${first.holderIdentity}`]);
  await candidates[first.holderIdentity].stop();
  await eventually(() => history.length === 3);
  const second = await spec();
  t.same(history.slice(1), [`-${first.holderIdentity}`, `+${second.holderIdentity}`]);
  t.equal(second.leaseTransitions, 1);
});

t.test('a leader whose calls hang stops before the standby starts, and may lead again', async (t) => {
  const { history, join } = election(t, 'partition', SHORT);
  const proxy = await apiProxy(t, cluster);
  join('a', { kubeconfig: proxy.kubeconfig });
  await eventually(() => history.length === 1);
  proxy.intercept = () => true;
  const standby = join('b');
  await eventually(() => history.includes('+b'));
  proxy.intercept = undefined;
  await standby.stop();
  await eventually(() => history.length >= 5);
  t.same(history.slice(0, 5), ['+a', '-a', '+b', '-b', '+a']);
});

t.test('a leader that finds another holder stops at once, and leaves that Lease alone', async (t) => {
  const { history, lease, join, spec } = election(t, 'usurped', ENDLESS);
  const leader = join('a');
  await eventually(() => history.length === 1);
  await api.patch(lease, { spec: { holderIdentity: 'usurper' } });
  await eventually(() => history.includes('-a'));
  await leader.stop();
  t.has(await spec(), { holderIdentity: 'usurper' });
});

for (const [clock, year] of Object.entries({ behind: 2001, ahead: 2999 })) {
  t.test(`a dead holder whose clock was ${clock} is replaced after one lease duration`, async (t) => {
    const { history, lease, join } = election(t, clock, SHORT);
    const renewTime = `${year}-01-01T00:00:00.000000Z`;
    await api.create({ ...lease, spec: { holderIdentity: 'dead', leaseDurationSeconds: 2, renewTime } });
    const began = performance.now();
    join('a');
    await eventually(() => history.length > 0);
    t.ok(performance.now() - began >= 2000, 'not sooner');
  });
}

t.test('work that fails ends the run and frees the Lease', async (t) => {
  const { join, spec } = election(t, 'failing', ENDLESS);
  await t.rejects(join('a', { lead: () => Promise.reject(new Error('broken')) }).done, /broken/);
  t.has(await spec(), { holderIdentity: '', leaseDurationSeconds: 1 });
});
