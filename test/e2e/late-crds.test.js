import t from 'tap';
import { eventually } from '../support/eventually.js';
import { createDemoObjects, demoObjects } from '../support/examples.js';
import { sandbox } from '../support/sandbox.js';

t.test('webhook and agent start without upstream CRDs and follow them', async (t) => {
  const box = await sandbox(t, { standIns: false });
  const { api } = box;
  const pids = () => [...box.webhooks(), ...box.agents()].map(({ daemon }) => daemon.pid);
  const firstPids = pids();

  const [, shop] = demoObjects('service');
  const sctp = { ...shop, spec: { ...shop.spec, ports: [{ port: 9, protocol: 'SCTP' }] } };
  await t.rejects(api.create(sctp), /denied the request/, 'with no upstream CRD, Services are validated');
  await createDemoObjects(api, 'service');
  await eventually(async () => (await api.get(shop)).status.loadBalancer.ingress);
  t.pass('and get their load balancers');

  await box.installCrds();
  await createDemoObjects(api, 'cluster', 'control-plane');
  const [, cluster] = demoObjects('cluster');
  await eventually(async () => (await api.get(cluster)).status?.initialization?.provisioned);
  t.pass('the agent follows a kind that arrives later');

  // The node port is kept only once the webhook has the HostedControlPlane in its cache.
  const konnectivity = demoObjects('control-plane')[2];
  async function keepsNodePort(service) {
    const { body } = await api.request('PATCH', `${api.objectPath(service)}?dryRun=All`, {
      spec: { type: 'ClusterIP' },
    });
    return body.spec.type === 'NodePort';
  }
  await eventually(() => keepsNodePort(konnectivity));
  t.pass('and so does the webhook');

  await box.restartApiServer();
  await createDemoObjects(api, 'machines');
  await eventually(async () => JSON.stringify(await box.simulator('GET', '/sim/state')).includes('192.168.10.12'));
  t.pass("both go on after the API server's restart");
  t.strictSame(pids(), firstPids, 'neither process was restarted');
});
