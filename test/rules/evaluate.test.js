import t from 'tap';
import { desiredState } from '../../src/desired/sources.ts';
import { read } from '../../src/model/read.ts';
import { unsafeToSync } from '../../src/rules/evaluate.ts';
import { findingText } from '../../src/rules/finding.ts';
import { mutate } from '../../src/rules/mutate.ts';
import { DEFAULT_POLICY } from '../../src/rules/policy.ts';
import { admit, contextOf, placed } from './admit.js';
import * as make from './objects.js';

const { flat, lb, network, union, MANAGE } = make;
const ROLE = { matchLabels: { role: 'edge' } };
const patched = (request) => admit(request).patch.map(({ path }) => path);

t.test('a denial lists every fault, each with its rule, field and fix', async (t) => {
  const selector = { matchExpressions: [{ key: 'role', operator: 'Exist' }] };
  t.same(
    admit({
      object: flat([
        lb('api', [
          { port: 22, selector },
          { port: 80, protocol: 'http' },
        ]),
      ]),
    }).findings.map(findingText),
    [
      '[selector-invalid] spec.loadBalancers[0].additionalListeners[0].selector.matchExpressions[0].operator: Unsupported value "Exist"; did you mean "Exists"?',
      '[listener-protocol-unsupported] spec.loadBalancers[0].additionalListeners[1].protocol: Unsupported value "http": the PowerVS provider supports only tcp; use tcp',
    ],
  );
});

t.test('a misspelt Service annotation gets the nearest key', async (t) => {
  for (const [typed, meant] of Object.entries({
    iptype: 'ip-type',
    subnets: 'vpc-subnets',
    'VPC-LB-NAME': 'vpc-lb-name',
  })) {
    t.match(admit({ object: make.service({ [typed]: 'a' }) }).findings, [{ fix: `did you mean "${meant}"?` }]);
  }
});

t.test('a denial names the objects that could lift it, even those not yet seen', async (t) => {
  const restsOn = (request) => admit(request).findings[0].unlessPaused;
  const v1 = make.infraMachine('IBMVPCMachine', { providerID: 'ibmvpc://demo/a' });
  t.same(restsOn({ object: v1 }), [{ kind: 'Cluster', namespace: 'shop', name: 'demo' }]);
  t.same(
    restsOn({ object: network([]) }),
    ['demo', ''].map((name) => ({ kind: 'Cluster', namespace: 'shop', name })),
  );
  t.equal(restsOn({ old: network([lb('a')]), object: network([]) }), undefined, 'no pause lifts an update');

  const service = (type) => placed(make.published(type, [{ port: 2040, nodePort: 30001 }]));
  const mutation = (type) => mutate(service(type), service('NodePort'), contextOf(), DEFAULT_POLICY);
  t.same(mutation('ClusterIP'), {
    patch: [],
    findings: [],
    restsOn: [{ kind: 'HostedControlPlane', namespace: 'shop', name: '' }],
  });
  t.same(mutation('NodePort'), { patch: [], findings: [] });
});

t.test('the protocol default touches only what it must', async (t) => {
  const old = flat([lb('a', [{ port: 22 }, { port: 23, protocol: 'tcp' }])]);
  t.same(patched({ old, object: flat([lb('a', [{ port: 24 }, { port: 23 }, { port: 22 }])]) }), [
    '/spec/loadBalancers/0/additionalListeners/0/protocol',
    '/spec/loadBalancers/0/additionalListeners/1/protocol',
  ]);
  const apart = [lb('a', [{ port: 22, protocol: 'tcp', selector: ROLE }]), lb('b', [{ port: 22 }])];
  t.same(patched({ object: flat(apart) }), [], 'not into a collision');
  t.same(patched({ object: union(apart) }), ['/spec/loadBalancers/1/provision/additionalListeners/0/protocol']);
  t.same(patched({ object: make.template(old) }), [], 'not a Template');
  t.same(
    patched({ object: flat([lb('a', [{ port: 22 }])], make.EXTERNAL) }).length,
    1,
    "the provider's webhook runs under any manager",
  );
});

t.test('only a fault that makes a sync unsafe stops the agent', async (t) => {
  const unsafe = (object) => unsafeToSync(read(object), contextOf()).map(({ rule }) => rule);
  t.same(unsafe(flat([lb('a', [{ port: 22, selector: { matchLabels: { '': '' } } }])], MANAGE)), ['selector-invalid']);
  t.same(
    unsafe(flat([lb('a', [{ port: 6443 }])], MANAGE)),
    ['listener-on-api-port'],
    'even where admission only warns',
  );
  t.same(
    unsafe(
      make.controlPlane(
        { APIServer: { type: 'Route' } },
        { annotations: { 'hypershift.openshift.io/cluster': 'a/b' } },
      ),
    ),
    ['api-hostname-missing'],
  );
  t.same(
    unsafe(
      flat(
        [
          lb(
            'a',
            make.range(11, (i) => ({ port: 56500 + i })),
            { subnets: [{ name: 'a' }] },
          ),
        ],
        MANAGE,
      ),
    ),
    [],
  );
  t.same(unsafe(make.ourService({ iptype: 'private' })), ['exposure-key-misspelt']);
  t.same(unsafe(make.ourService({ 'vpc-security-group': `${make.MARK},a,b,c,d` })), [
    'security-group-reserved',
    'security-group-limit',
  ]);
  const ranged = (count) => make.ourService({}, { loadBalancerSourceRanges: make.cidrs(count) });
  t.same([unsafe(ranged(1000)), unsafe(ranged(1001))], [[], ['security-group-rule-limit']]);
  t.same(unsafe(make.ourService({ 'dns-name': 'a', 'vpc-port-range': 'x' })), []);
});

t.test('the agent has no desired state for a PowerVS control plane', async (t) => {
  const stateOf = (spec) => desiredState(read(placed(make.controlPlane({}, MANAGE, spec))), contextOf());
  t.same([stateOf({})?.mode, stateOf(make.POWERVS)], ['own', undefined]);
});

t.test('a fix says what the author has to type', async (t) => {
  const fixes = (request) => admit(request).findings.map(({ fix }) => fix);
  const listed = (name) => ({ old: flat(undefined, {}, make.PUBLISHED), object: flat([lb(name)], {}, make.PUBLISHED) });
  t.same(fixes(listed('api')), ['name it "demo-loadbalancer"'], 'a default name was never written down');
  t.same(fixes(listed('demo-loadbalancer')), []);
  const withPort = (port) => ({ object: flat([lb('api', [{ port }])]) });
  t.same(fixes(withPort('22')), ['use a number from 1 to 65535, without quotes']);
  t.same(fixes(withPort(70000)), ['use a number from 1 to 65535']);
});
