// The check of the provider's --provider-id-fmt, and the steps of docs/guides/provider-ids.md.
import t from 'tap';
import { checkProviders } from '../../src/doctor/provider.ts';
import { Inventory } from '../../src/model/inventory.ts';
import { read } from '../../src/model/read.ts';
import { evaluate } from '../../src/rules/evaluate.ts';
import { DEFAULT_POLICY } from '../../src/rules/policy.ts';
import { capiMachine, node, vpc } from '../agent/support/objects.js';

const IMAGE = 'registry.example.com/cluster-api-ibmcloud-controller';
const provider = (tag, args, rest) => ({
  metadata: { namespace: 'capi', name: 'manager' },
  spec: {
    template: {
      spec: {
        containers: [
          { name: 'proxy', image: 'proxy:v0.4.0' },
          { image: IMAGE + tag, args, ...rest },
        ],
      },
    },
  },
});
const release = { name: 'lbwarden', namespace: 'lbwarden-system' };

t.test("the provider's format comes from its flag, or else from its release", async (t) => {
  const cases = [
    [provider(':v0.9.0', ['--provider-id-fmt=v1']), 'v2', 'failed'],
    [provider(':v0.9.0', ['--provider-id-fmt', 'v1']), 'v1', 'passed'],
    [provider(':v0.9.0', ['--provider-id-fmt=v1', '--provider-id-fmt=v2']), 'v2', 'passed'],
    [provider(':v0.9.0', ['--provider-id-fmt=$(F)'], { env: [{ name: 'F', value: 'v1' }] }), 'v2', 'failed'],
    [provider(':v0.9.0', ['--provider-id-fmt=$(F)']), 'v2', 'unchecked'],
    [provider(':v0.8.0'), 'v2', 'failed'],
    [provider(':v0.8.0'), 'any', 'passed'],
    [provider(':v0.13.1'), 'v2', 'passed'],
    [provider(':v1.0.0'), 'v1', 'failed'],
    [provider(':v0.10.0', ['--provider-id-fmt=v1']), 'any', 'failed'],
    [provider('@sha256:0123'), 'v2', 'unchecked'],
    [provider('', [], { image: 'cluster-api-aws-controller:v0.7.0' }), 'v2', 'unchecked'],
  ];
  for (const [deployment, ours, status] of cases) {
    const what = `${JSON.stringify(deployment.spec.template.spec.containers[1])} under ${ours}`;
    t.equal(checkProviders([deployment], ours, release)[0].status, status, what);
  }
  const fixOf = (...deployments) => checkProviders(deployments, 'v2', release)[0].commands[0];
  t.match(fixOf(provider(':v0.8.0')), /^helm upgrade lbwarden .* --set providerIdFormat=v1$/);
  t.match(fixOf(provider(':v0.8.0'), provider(':v0.9.0')), /=any$/, 'two providers differ');
});

t.test('moving from v1 to v2 meets the findings that the guide names', async (t) => {
  const [V1, V2] = ['ibmvpc://elm/elm-0', 'ibm://3f9c1e7a///elm/0717_5d1c8e42-7b3a-4f60-9c15-2e8a6b4d0f73'];
  const withId = (object, providerID) => ({ ...object, spec: { ...object.spec, providerID } });
  const infra = vpc.machine(vpc.single('fleet', 'elm'), 'elm-0', '10.0.0.1');
  const machine = { ...capiMachine(infra), status: { nodeRef: { name: 'elm-0' } } };
  const findings = (providerIdFormat, purpose, [object, old], others = []) => {
    const inventory = new Inventory();
    for (const other of others) inventory.put(read(other));
    const all = evaluate(object, old, { inventory, purpose, providerIdFormat, now: 0 }, DEFAULT_POLICY);
    return all.filter(({ rule }) => rule.includes('provider-id')).map(({ severity, rule }) => `${severity} ${rule}`);
  };
  const rewrite = [withId(infra, V2), withId(infra, V1)];
  t.match(findings('v1', 'admission', rewrite), ['error provider-id-format'], 'without step 1, the provider stalls');
  t.same(findings('any', 'admission', rewrite), ['warning provider-id-changed']);
  t.same(findings('any', 'admission', [withId(machine, V2), withId(machine, V1)]), ['warning provider-id-changed']);
  t.same(findings('v2', 'audit', [withId(infra, V1)]), ['error provider-id-format']);

  const audit = (nodeId) => {
    const objects = [withId(machine, V2), withId(infra, V2), withId(node('elm-0', '10.0.0.1'), nodeId)];
    return findings('v2', 'audit', [objects[0]], objects);
  };
  t.same(audit(V1), ['error provider-id-mismatch'], 'the old Node keeps its ID');
  t.same(audit(V2), [], 'a replaced machine is clean');
  t.same(findings('v2', 'audit', [withId(machine, V2)], [withId(infra, V2)]), [], 'without the Nodes, nothing shows');
});
