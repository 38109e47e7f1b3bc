import t from 'tap';
import { findRule, RULES } from '../../src/rules/catalogue.ts';
import { findingText } from '../../src/rules/finding.ts';
import { admit } from './admit.js';
import { ALL_CASES, FIXES } from './all-cases.js';
import * as make from './objects.js';

const said = ({ findings }) => findings.map(findingText);
const denials = ({ findings }) => findings.filter(({ severity }) => severity === 'error').map(findingText);

/** These fixes say to create the object again, as the stored one cannot be corrected. */
const RECREATED = ['aws-endpoint-preset', 'aws-endpoint-port'];

t.test('every rule has a case that it must let pass', async (t) => {
  const covered = new Set(ALL_CASES.map(({ passes }) => passes));
  t.same(
    RULES.filter(({ id, when }) => when !== 'cloud' && !covered.has(id)).map(({ id }) => id),
    [],
  );
});

t.test('each must-pass case is one edit away from breaking its rule', async (t) => {
  for (const { rule, broken, fixed } of FIXES) {
    // The protocol default has no finding, only a patch.
    const fires = ({ findings, patch }) =>
      findings.some((it) => it.rule === rule) || (rule === 'listener-protocol-default' && patch.length > 0);
    t.same([fires(admit(broken)), fires(admit(fixed))], [true, false], rule);
  }
});

t.test('admission accepts the advised fix as an update of the faulty object', async (t) => {
  for (const { rule, broken, fixed } of FIXES) {
    if (!['state', 'audit'].includes(findRule(rule).when) || broken.old) continue;
    const refused = denials(admit({ given: fixed.given, old: broken.object, object: fixed.object }));
    if (RECREATED.includes(rule)) t.match(admit(broken).findings[0].fix, /create the AWSCluster/, rule);
    else t.same(refused, [], rule);
  }
});

t.test('admission accepts the ways out that the agent advises for a lost load balancer', async (t) => {
  const entries = [make.lb('api')];
  const ownName = { controlPlaneEndpoint: { host: 'api.example.com', port: 6443 } };
  for (const shape of [make.flat, make.union, make.network, make.single]) {
    const old = shape(entries, make.OWN, make.PUBLISHED);
    for (const spec of [{}, { controlPlaneEndpoint: { host: '', port: 0 } }, ownName]) {
      t.equal(
        admit({ old, object: shape(entries, make.OWN, spec) }).verdict,
        'warn',
        `${shape.name}: ${JSON.stringify(spec)}`,
      );
    }
  }
  const old = make.aws({}, make.OWN, { controlPlaneEndpoint: { host: 'a.elb.amazonaws.com', port: 6443 } });
  const object = make.aws({}, make.OWN);
  t.same([...said(admit({ old })), ...said(admit({ object }))], [], 'AWS: delete the object and create it again');
  t.equal(
    admit({ old, object }).verdict,
    'deny',
    "AWS: clearing it is no way out, as the provider's webhook refuses it too",
  );
});

t.test('only a denial that recreating a Service resolves makes Flux recreate the object', async (t) => {
  // The patterns by which Flux's `force` recognises an immutable field.
  const FORCES = /is\simmutable|immutable\sfield/i;
  const findings = [...ALL_CASES, ...FIXES.map(({ broken }) => broken)].flatMap((it) => admit(it).findings);
  const recreates = ({ rule, severity }) => rule === 'service-annotation-immutable' && severity === 'error';
  t.ok(findings.some(recreates));
  t.same(
    findings.filter((it) =>
      recreates(it) ? !it.message.includes('field is immutable') : FORCES.test(findingText(it)),
    ),
    [],
  );
});
