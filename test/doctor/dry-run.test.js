import t from 'tap';
import { PROBES } from '../../src/doctor/dry-run.ts';
import { Inventory } from '../../src/model/inventory.ts';
import { evaluate } from '../../src/rules/evaluate.ts';
import { DEFAULT_POLICY } from '../../src/rules/policy.ts';

t.test('the default policy denies every object that doctor sends', async (t) => {
  const context = { inventory: new Inventory(), purpose: 'admission', providerIdFormat: 'any', now: 0 };
  for (const [{ kind, group, version }, spec] of PROBES.flat()) {
    const apiVersion = version ?? `${group}/${kind === 'HostedCluster' ? 'v1beta1' : 'v1beta2'}`;
    const object = { apiVersion, kind, metadata: { namespace: 'default', name: 'probe' }, spec };
    const severities = evaluate(object, undefined, context, DEFAULT_POLICY).map(({ severity }) => severity);
    t.ok(severities.includes('error'), kind);
  }
});
