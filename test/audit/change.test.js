import t from 'tap';
import { aws, flat, lb, network, ourService, OWN, service, single, vpcLb, withMetadata } from '../rules/objects.js';
import { audited, changed } from './in-process.js';

const LATER = /once the load balancer exists|Once created/;
const REMOVED = 'owned-source-removed';
const edit = (before, after) => changed({ 'a.yaml': before }, { 'a.yaml': after });

t.test('an edit that admission denies once the load balancer exists is a warning', async (t) => {
  const preset = { controlPlaneEndpoint: { host: 'api.example.com', port: 6443 } };
  for (const [name, before, after] of [
    ['a PowerVS name', flat([lb('a')]), flat([lb('b')])],
    ['a VPC name', single([lb('a')]), single([lb('b')])],
    ['beside a preset endpoint', network([vpcLb('a')], {}, preset), network([vpcLb('b')], {}, preset)],
    ['an owned one', single([lb('a')], OWN), single([lb('b')], OWN)],
    ["an owned one behind the user's own name", single([lb('a')], OWN, preset), single([lb('b')], OWN, preset)],
    ['a region', single([lb('a')]), single([lb('a')], {}, { region: 'eu-de', zone: 'eu-de-1' })],
    ['an AWS scheme', aws({}), aws({ scheme: 'internal' })],
    ['a takeover', single([lb('a')]), single([lb('a')], OWN)],
    ['a Service', ourService({ 'ip-type': 'public' }), ourService({ 'ip-type': 'private' })],
  ]) {
    const { findings } = await edit(before, after);
    t.match(findings, [{ severity: 'warning', message: LATER }], name);
    t.equal(findings.length, 1, name);
  }
});

t.test('other edits pass in silence', async (t) => {
  const labelled = (it) => withMetadata(it, { labels: { team: 'a' } });
  for (const it of [
    flat([lb('a')]),
    single([lb('a')], OWN),
    network([vpcLb('a')]),
    aws({}),
    aws({}, OWN),
    ourService({}),
  ]) {
    t.same((await edit(it, labelled(it))).rules, [], it.kind);
  }
  t.same((await edit(flat([lb('a')], { uid: '1' }), flat([lb('b')]))).rules, [], 'an export shows that none exists');
  const pending = withMetadata(ourService({ 'ip-type': 'public' }), { uid: '1' });
  t.same((await edit(pending, ourService({ 'ip-type': 'private' }))).rules, [], 'also that of a Service');
  t.same((await edit(flat([lb('${NAME}')]), flat([lb('b')]))).rules, [], 'a placeholder is filled in');
});

t.test('removing a source whose load balancers lbwarden owns is a warning', async (t) => {
  const ours = ourService({});
  const other = withMetadata(service({}), { name: 'other' });
  const { findings, problems } = await changed({ 'a.yaml': ours }, {});
  t.match(findings, [{ rule: REMOVED, severity: 'warning', file: 'old/a.yaml', text: 'name: demo' }]);
  t.same(problems, [], 'the last file of a folder may go');
  t.same((await edit(ours, withMetadata(ours, { name: 'renamed' }))).rules, [REMOVED]);
  const internal = { ...ours, spec: { ports: ours.spec.ports } };
  t.match((await edit([ours, other], [internal, other])).findings, [{ rule: REMOVED, message: /or its type/ }]);
  t.same((await edit([single([lb('a')], OWN), other], other)).rules, [REMOVED]);
  t.same((await edit([single([lb('a')]), other], other)).rules, [], "the provider's");
  t.same((await changed({ 'a.yaml': ours }, { 'moved/b.yaml': ours })).rules, [], 'a moved file');
  t.same((await edit(ours, 'kind: Service\nspec: [')).rules, [], 'a broken file');
  t.same((await edit([withMetadata(ours, { uid: '1' }), other], other)).rules, [], 'an export has more than the files');
  const sides = { 'old/a.yaml': ours, 'old/b.yaml': [other, withMetadata(ours, { name: 'b' })], 'b.yaml': other };
  const partial = await audited(sides, ['b.yaml'], { oldPaths: ['old'] });
  t.same(
    partial.findings.map(({ object }) => object),
    ['Service default/b'],
    'one file stands for its namesake alone',
  );
  const excluded = await changed(
    { 'x/a.yaml': ours, 'b.yaml': other },
    { 'x/a.yaml': ours, 'b.yaml': other },
    { exclude: ['new/x'] },
  );
  t.same(excluded.rules, [], 'an excluded folder');
});

t.test('environments that use the same names are paired by their paths', async (t) => {
  const [dev, prod] = [single([lb('dev')], OWN), single([lb('prod')], OWN)];
  const both = { 'dev/a.yaml': dev, 'prod/dev/a.yaml': prod };
  t.same((await changed(both, both)).rules, []);
  t.same((await changed({ 'dev/a.yaml': dev }, both)).rules, [], 'a new one is a create');
  const { findings } = await changed(both, { 'dev/a.yaml': dev });
  t.match(findings, [{ rule: REMOVED, file: 'old/prod/dev/a.yaml' }]);
  t.same((await edit([dev, dev], [dev, dev])).rules, [], 'a repeated document');
});
