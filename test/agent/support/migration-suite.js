// The commands of docs/guides/migrate.md, as they are printed there, and then `prune` on what they leave.
import { readFileSync } from 'node:fs';
import { run } from '../../../src/sandbox/run.ts';
import { eventually } from '../../support/eventually.js';
import { ibmController } from './ibm-controller.js';

const [RENAME, CHANGE_CLASS, ADOPT] = [
  ...readFileSync('docs/guides/migrate.md', 'utf8').matchAll(/^```sh\n([^]*?)^```/gm),
].map(([, block]) => block);

const service = (namespace, name, spec, annotations) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { namespace, name, annotations },
  spec: { type: 'LoadBalancer', ports: [{ name: 'https', port: 443 }], ...spec },
});

/** The world must have nodes. */
export async function migrationSuite(w) {
  const { api, cloud } = w;
  const routeOf = async ({ id }) => (await w.simulator('GET', '/sim/traffic')).find((it) => it.load_balancer === id);
  const UNBROKEN = { serving: true, seconds_without_healthy_member: 0, seconds_not_serving: 0 };

  /** Starts the script, and gives the load balancer that it builds for `old` once that serves. */
  async function servedByIbm(t, create, old) {
    const nodes = await api.list({ apiVersion: 'v1', kind: 'Node' });
    const addresses = nodes.flatMap(({ status }) => status.addresses?.[0].address ?? []);
    t.context.stop = await ibmController(w, old.metadata.namespace, addresses);
    await create(old);
    const hostname = await eventually(async () => (await api.get(old)).status.loadBalancer.ingress?.[0].hostname);
    const lb = (await cloud.state()).load_balancers.find((it) => it.hostname === hostname);
    await eventually(async () => (await routeOf(lb)).serving);
    return lb;
  }

  async function follow(block, { metadata: { namespace, name } }, { id }) {
    const filled = (line) => line.replaceAll('"', '').replaceAll('$SERVICE', name).replaceAll('$ID', id);
    const [, newName] = /^ibmcloud is load-balancer-update \S+ --name (\S+)/.exec(filled(block)) ?? [];
    if (newName) return cloud.write('PATCH', `/load_balancers/${id}`, { name: newName });
    const outputs = [];
    for (const line of block.match(/^lbwarden .*/gm) ?? []) {
      const { ok, stdout, stderr } = await w.lbwarden([
        ...filled(line).replace(/ &&$/, '').split(' ').slice(1),
        '-n',
        namespace,
      ]);
      if (!ok) throw new Error(stdout + stderr);
      outputs.push(stdout);
    }
    const script = `kubectl() { "$0" --namespace ${namespace} --warnings-as-errors "$@"; }\n${block.replace(/^lbwarden .*/gm, '')}`;
    await run('/bin/sh', ['-ec', script, w.bin.kubectl], { env: { ...w.env, PATH: process.env.PATH, SERVICE: name } });
    return outputs;
  }

  const test = (name, body) => w.test(name, (t, ...rest) => body(t, ...rest).finally(() => t.context.stop?.()));

  await test("without the rename, IBM's controller deletes the load balancer", async (t, ns, create) => {
    const old = service(ns, 'careless');
    const lb = await servedByIbm(t, create, old);
    const refused = await w.lbwarden(['adopt', 'service/careless', '-n', ns, '--id', lb.id, '--yes']);
    t.match(refused, { ok: false, stderr: /loadBalancerClass/ });
    await follow(CHANGE_CLASS, old, lb);
    t.notOk(await cloud.find(lb.name));
  });

  await test('a Service with the Local policy moves in place, and serves throughout', async (t, ns, create) => {
    const spec = { externalTrafficPolicy: 'Local', loadBalancerSourceRanges: ['10.0.0.0/8'] };
    const shop = service(ns, 'shop', spec);
    const lb = await servedByIbm(t, create, shop);
    await follow(RENAME, shop, lb);
    // The pause between the two patches is measured against a real health monitor.
    await w.simulator('PATCH', '/sim/settings', { monitorSecondMs: 1000 });
    await follow(CHANGE_CLASS, shop, lb).finally(() => w.simulator('PATCH', '/sim/settings', { monitorSecondMs: 3 }));
    await w.reaches(shop, 'Synced', 'Waiting');
    const [planned, adopted] = await follow(ADOPT, shop, lb);
    t.match(planned, /attach security group lbwarden-[^]*remove security group kube-lbaas[^]*Nothing was changed/);
    t.match(adopted, /^Adopted\. /m);
    await w.reaches(shop, 'Synced', 'Synced');
    t.hasStrict(await routeOf(lb), { ...UNBROKEN, source_ranges: ['10.0.0.0/8'] });
    t.same((await api.get(shop)).status.loadBalancer.ingress, [{ hostname: lb.hostname }]);
  });

  await test('a new Service takes it over on other node ports, and `prune` deletes it in the end', async (t, ns, create) => {
    const old = service(ns, 'old');
    const annotations = { 'lbwarden.dev/await-adoption': 'true', 'lbwarden.dev/deletion-policy': 'retain' };
    const next = service(ns, 'next', { loadBalancerClass: 'lbwarden.dev/ibm-vpc' }, annotations);
    const lb = await servedByIbm(t, create, old);
    await create(next);
    const early = await w.lbwarden(['adopt', 'service/next', '-n', ns, '--id', lb.id, '--yes', '-o', 'json']);
    t.match(
      [early.ok, JSON.parse(early.stdout)],
      [false, { result: 'refused', refusals: [/old publishes/, /rename it/] }],
    );

    await follow(RENAME, next, lb);
    await api.patch(old, { spec: { type: 'NodePort' } });
    await follow(ADOPT, next, lb);
    await w.reaches(next, 'Synced', 'Synced');
    await api.delete(old);
    await w.rest();
    const route = await routeOf(lb);
    t.hasStrict(route, UNBROKEN);
    t.same([...new Set(route.members.map(({ port }) => port))], [(await api.get(next)).spec.ports[0].nodePort]);

    const prune = async (...more) => w.lbwarden(['prune', '--orphans', '--id', lb.id, ...more]);
    t.match(await prune('--yes'), { ok: false, stderr: /is not an orphan/ });
    await api.delete(next);
    await eventually(async () => !(await api.get(next)) && !(await w.sync(next)));
    const { stdout: dryRun } = await prune();
    t.match(dryRun, /- delete load balancer next-adopted[^]*Pass --yes to remove 1 orphan/);
    t.match(dryRun, 'A load balancer that was retained is an orphan too');
    const { orphans } = JSON.parse((await prune('--yes', '-o', 'json')).stdout);
    t.match(orphans, [
      { id: lb.id, result: 'removed' },
      { type: 'security group', result: 'removed' },
    ]);
    t.notOk(await cloud.find('next-adopted'));
  });
}
