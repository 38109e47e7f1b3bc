import t from 'tap';
import { eventually } from '../support/eventually.js';
import { createDemoObjects, demoObjects } from '../support/examples.js';
import { samples } from '../support/metrics.js';
import { sandbox } from '../support/sandbox.js';

// Slow replies keep the leader in mid-sync for long enough to be killed there.
const box = await sandbox(t, { values: { agent: { replicas: 2 } }, simulator: { latencyMs: 1000 } });
const cloud = () => box.simulator('GET', '/sim/state');

async function leaders() {
  const metrics = await Promise.all(box.agents().map((agent) => agent.metrics()));
  return box.agents().filter((_, index) => samples(metrics[index], 'lbwarden_leader')[0]?.value === 1);
}

t.test('a leader killed in mid-sync is replaced, and nothing is made twice', async (t) => {
  const [leader, ...others] = await eventually(async () => (await leaders()).length > 0 && leaders());
  t.strictSame(others, [], 'one of two agents leads');

  await createDemoObjects(box.api, 'machines', 'cluster');
  await eventually(async () => (await cloud()).load_balancers.length > 0, { interval: 10 });
  await leader.daemon.stop('SIGKILL');
  const [, cluster] = demoObjects('cluster');
  t.notOk((await box.api.get(cluster)).status?.initialization?.provisioned, 'the leader died in mid-sync');
  await box.simulator('PATCH', '/sim/settings', { latencyMs: 0 });

  await eventually(async () => (await box.api.get(cluster)).status?.initialization?.provisioned);
  t.not((await leaders())[0], leader, 'the standby took over');
  const { load_balancers, security_groups } = await cloud();
  t.strictSame(
    load_balancers.map(({ name }) => name).sort(),
    ['alder-private', 'alder-public'],
    'no load balancer twice',
  );
  const unused = security_groups.filter(({ is_default, targets }) => !is_default && targets.length === 0);
  t.strictSame(unused, [], 'no security group was left over');
  const creates = (await box.simulator('GET', '/sim/requests')).filter(
    ({ method, path }) => method === 'POST' && /^\/v1\/load_balancers(\?|$)/.test(path),
  );
  t.equal(creates.filter(({ status }) => status === 201).length, 2, 'each was created once');
});
