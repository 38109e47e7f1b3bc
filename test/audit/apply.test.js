import t from 'tap';
import { aws, lb, MANAGE, network, PUBLISHED, vpcLb } from '../rules/objects.js';
import { auditJson, folderWith } from './cli.js';

/** As `kubectl get` shows `applied` once controllers have written `spec`. */
function exported(applied, spec) {
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(applied) };
  return { ...applied, metadata: { ...applied.metadata, uid: '1', annotations }, spec: { ...applied.spec, ...spec } };
}

async function rulesBroken(old, file) {
  const cwd = folderWith({ 'old.json': JSON.stringify(old), 'new.json': JSON.stringify(file) });
  const { findings } = await auditJson(['new.json', '--old', 'old.json'], { cwd });
  return findings.map(({ rule }) => rule);
}

t.test('over an export, a file keeps what controllers wrote', async (t) => {
  const file = aws({}, {}, { network: undefined });
  t.same(await rulesBroken(exported(file, { ...PUBLISHED, network: { vpc: { id: 'vpc-1' } } }), file), []);
});

t.test('over an export, a file drops what it had applied', async (t) => {
  const old = exported(aws({ name: 'api' }), PUBLISHED);
  t.same(await rulesBroken(old, aws({})), ['aws-setting-immutable']);
});

t.test("over an export, the endpoint's load balancer cannot be renamed", async (t) => {
  const old = exported(network([lb('api')]), PUBLISHED);
  t.same(await rulesBroken(old, network([lb('front')])), ['endpoint-load-balancer-replaced']);
});

t.test('over an export, an annotation that was set by hand stays', async (t) => {
  const old = exported(network([vpcLb('api')], { annotations: {} }), PUBLISHED);
  Object.assign(old.metadata.annotations, MANAGE.annotations);
  t.same(await rulesBroken(old, network([vpcLb('api', [{ port: 22 }])])), []);
});

t.test('between two files, a field that is left out is gone', async (t) => {
  t.same(await rulesBroken(aws({}, {}, PUBLISHED), aws({})), ['aws-endpoint-changed']);
});
