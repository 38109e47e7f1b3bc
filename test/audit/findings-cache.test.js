import { deepStrictEqual } from 'node:assert';
import fc from 'fast-check';
import t from 'tap';
import { FindingsCache } from '../../src/audit/findings-cache.ts';
import { Inventory } from '../../src/model/inventory.ts';
import { KINDS } from '../../src/model/kinds.ts';
import { keyText } from '../../src/model/object.ts';
import { read } from '../../src/model/read.ts';
import { evaluateResource } from '../../src/rules/evaluate.ts';
import { DEFAULT_POLICY } from '../../src/rules/policy.ts';
import { BOOTSTRAP, cluster, machine } from './objects.js';

t.setTimeout(600_000);

function fleet() {
  const inventory = new Inventory();
  const results = new FindingsCache(inventory);
  const context = { inventory, purpose: 'audit', providerIdFormat: 'v2', now: 0 };
  const evaluate = (resource) => evaluateResource(resource, undefined, context, DEFAULT_POLICY);
  return {
    results,
    change(object, remove) {
      const resource = read(object);
      const before = inventory.get(resource);
      if (remove) inventory.remove(resource);
      else inventory.put(resource);
      results.changed(resource, remove ? undefined : resource, before);
    },
    settle: () => [...results.stale.values()].forEach((key) => results.refresh(key, evaluate)),
    fromScratch: () =>
      new Map(
        Object.keys(KINDS)
          .flatMap((kind) => inventory.ofKind(kind))
          .map((resource) => [keyText(resource), { resource, findings: evaluate(resource) }])
          .filter(([, { findings }]) => findings.length > 0),
      ),
  };
}

const name = fc.constantFrom('a', 'b');
const role = fc.constantFrom('bootstrap', 'worker');
const providerID = fc
  .constantFrom(1, 2)
  .map(
    (n) =>
      `ibmpowervs://dal/dal10/${`${n}`.repeat(8)}-12d2-47f1-932e-a18ff041aba2/bc0c9621-12d2-47f1-932e-a18ff041aba2`,
  );
const core = (kind, name, spec) => ({ apiVersion: 'cluster.x-k8s.io/v1beta2', kind, metadata: { name }, spec });
const object = fc.oneof(
  fc.tuple(name, role).map(([name, role]) => cluster(name, { matchLabels: { role } })),
  fc.tuple(name, name, role, providerID).map(([name, clusterName, role, providerID]) => {
    const { metadata, ...rest } = machine(clusterName, role);
    return { ...rest, metadata: { ...metadata, name }, spec: { providerID } };
  }),
  fc.tuple(name, name, fc.constantFrom(22, 6443)).map(([name, infra, apiServerPort]) =>
    core('Cluster', name, {
      clusterNetwork: { apiServerPort },
      infrastructureRef: { kind: 'IBMPowerVSCluster', name: infra },
    }),
  ),
  fc.tuple(name, name, providerID).map(([name, infra, providerID]) =>
    core('Machine', name, {
      clusterName: 'a',
      providerID,
      infrastructureRef: { kind: 'IBMPowerVSMachine', name: infra },
    }),
  ),
);

t.test('after any changes, the findings are those of a full audit', async (t) => {
  const step = fc.record({ object, remove: fc.nat(3).map((n) => n === 0), settle: fc.boolean() });
  const property = fc.property(fc.array(step, { maxLength: 30, size: 'max' }), (steps) => {
    const { results, change, settle, fromScratch } = fleet();
    for (const step of steps) {
      change(step.object, step.remove);
      if (!step.settle) continue;
      settle();
      deepStrictEqual(results.findings, fromScratch());
    }
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 3, numRuns: 500 }));
});

t.test("a machine's change touches no other cluster, even of its namespace", async (t) => {
  const { results, change, settle } = fleet();
  for (let index = 0; index < 100; index++) {
    change(cluster(`c${index}`, BOOTSTRAP));
    change(machine(`c${index}`, 'worker'));
  }
  settle();
  t.equal(results.findings.size, 100);
  change(machine('c7', 'bootstrap'));
  t.same([...results.stale.keys()].sort(), ['IBMPowerVSCluster//c7', 'IBMPowerVSMachine//c7-bootstrap']);
});
