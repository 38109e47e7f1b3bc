import t from 'tap';
import { Inventory } from '../../src/model/inventory.ts';
import { read } from '../../src/model/read.ts';
import * as make from '../rules/objects.js';

const resource = (object, metadata) =>
  read({ ...object, metadata: { namespace: 'shop', ...object.metadata, ...metadata } });

function inventoryOf(...resources) {
  const inventory = new Inventory();
  for (const it of resources) inventory.put(it);
  return inventory;
}

const labelled = (name) => ({ labels: { 'cluster.x-k8s.io/cluster-name': name } });
const infra = resource(make.flat([make.lb('api')]));
const cluster = resource(make.cluster('IBMPowerVSCluster'), { name: 'prod' });
const machine = resource(make.infraMachine('IBMPowerVSMachine'), labelled('prod'));

t.test("the Cluster's reference links objects whose names differ", async (t) => {
  const inventory = inventoryOf(infra, cluster, machine);
  t.equal(inventory.clusterOf(infra), cluster);
  t.equal(inventory.infraClusterOf(machine), infra);
  t.same(inventory.machinesOf(infra), [machine]);
});

t.test("a copied label gives no claim to another cluster's machines", async (t) => {
  const copy = resource(make.flat([]), { name: 'copy', ...labelled('prod') });
  const inventory = inventoryOf(infra, copy, cluster, machine);
  t.equal(inventory.clusterOf(copy), undefined);
  t.same(inventory.machinesOf(copy), []);
});

t.test('under a ClusterClass the label links them before the reference is set', async (t) => {
  const early = resource(make.cluster('', { infrastructureRef: undefined }), { name: 'prod' });
  const generated = resource(make.flat([]), { name: 'prod-x7k2p', ...labelled('prod') });
  const inventory = inventoryOf(early, generated, machine);
  t.equal(inventory.clusterOf(generated), early);
  t.equal(inventory.infraClusterOf(machine), generated);
});

t.test('a put replaces every trace of the older version, and a remove leaves none', async (t) => {
  const other = resource(make.flat([make.lb('api')]), { name: 'other' });
  const inventory = inventoryOf(
    infra,
    other,
    cluster,
    machine,
    resource(make.infraMachine('IBMPowerVSMachine'), labelled('elsewhere')),
  );
  t.same(inventory.machinesOf(infra), []);
  t.equal(inventory.otherUserOfName(infra, 'api'), other);
  inventory.remove(other);
  t.equal(inventory.otherUserOfName(infra, 'api'), undefined);
  t.same([inventory.ofKind(infra.kind), inventory.inNamespace(infra.kind, 'shop')], [[infra], [infra]]);
});

t.test('the owner Machine says who is in the control plane', async (t) => {
  const owner = resource(make.machine('IBMPowerVSMachine'), { labels: { 'cluster.x-k8s.io/control-plane': '' } });
  t.notOk(inventoryOf(machine).isControlPlane(machine));
  t.ok(inventoryOf(machine, owner).isControlPlane(machine));
});

t.test('a control plane cannot claim a HostedCluster whose namespace it is not in', async (t) => {
  const hostedCluster = resource(make.hosted(), { name: 'a.b' });
  const copyIn = (namespace) =>
    resource(make.controlPlane(), {
      namespace,
      name: 'a.b',
      annotations: { 'hypershift.openshift.io/cluster': 'shop/a.b' },
    });
  const [real, impostor] = [copyIn('shop-a-b'), copyIn('elsewhere')];
  const inventory = inventoryOf(hostedCluster, real, impostor);
  t.equal(inventory.hostedClusterOf(real), hostedCluster);
  t.equal(inventory.hostedClusterOf(impostor), undefined);
  t.equal(inventory.controlPlaneOf(hostedCluster), real);
});
