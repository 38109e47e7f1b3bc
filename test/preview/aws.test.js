import t from 'tap';
import { explain } from '../../src/agent/explain/explain.ts';
import { previewSource } from '../../src/agent/preview/preview.ts';
import { createAwsDriver } from '../../src/cloud/aws/driver.ts';
import { read } from '../../src/model/read.ts';
import { CONTROL_PLANE, OWN } from '../agent/support/objects.js';
import { startMoto, useEnvironment } from '../cloud/aws-moto.js';
import { cloudOf, fleetOf } from './fleet.js';

const moto = await startMoto(t);
useEnvironment(moto.env);
const { sync, clouds } = cloudOf({ driver: createAwsDriver({ region: moto.region, observe: () => {} }) });
const apiVersion = 'infrastructure.cluster.x-k8s.io/v1beta2';
const labels = { 'cluster.x-k8s.io/cluster-name': 'fir' };
const subnets = moto.subnetIds.map((id, i) => ({ id, availabilityZone: moto.zones[i], isPublic: i < 2 }));

const cluster = (block, additionalTags) => ({
  apiVersion,
  kind: 'AWSCluster',
  metadata: { namespace: 'shop', name: 'fir', labels, annotations: OWN },
  spec: {
    region: moto.region,
    network: { vpc: { id: moto.vpcId }, subnets },
    controlPlaneLoadBalancer: { loadBalancerType: 'nlb', ...block },
    additionalTags,
  },
});
const machine = async (name, instanceState) => ({
  apiVersion,
  kind: 'AWSMachine',
  metadata: { namespace: 'shop', name, labels: { ...labels, ...CONTROL_PLANE } },
  spec: { instanceID: await moto.runInstance() },
  status: { instanceState },
});

t.test('on AWS, a plan is what is then made, and explain knows a stopped instance', async (t) => {
  const machines = [await machine('stopped', 'stopped'), await machine('running', 'running')];
  const planned = async (source) => {
    const fleet = await fleetOf([source, ...machines]);
    const [preview] = (await previewSource(fleet, clouds, fleet.requests[0])).loadBalancers;
    const actions = preview.changes.map(({ action }) => action);
    t.same(await sync([source, ...machines]), actions);
    return preview;
  };
  t.match((await planned(cluster({}, { team: 'a' }))).ports, [{ port: 6443, effect: 'opens' }]);
  const edited = cluster({ crossZoneLoadBalancing: true }, { team: 'b' });
  t.same(
    (await planned(edited)).changes.flatMap(({ differences }) => differences),
    [
      { field: 'load_balancing.cross_zone.enabled', old: 'false', new: 'true' },
      { field: 'team', old: 'a', new: 'b' },
    ],
  );

  const resource = read(machines[0]);
  const question = { key: resource, resource, knowsSettings: true };
  const { firstBroken } = await explain(await fleetOf([...machines, edited]), clouds, question);
  t.match(firstBroken.message, 'is not running: its instance is stopped');
});
