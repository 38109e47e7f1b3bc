import t from 'tap';
import { createAwsDriver } from '../../src/cloud/aws/driver.ts';
import { targetGroupName } from '../../src/cloud/aws/target-groups.ts';
import { markOf, sourcePrefix } from '../../src/model/mark.ts';
import { startMoto, useEnvironment } from './aws-moto.js';

const moto = await startMoto(t);
useEnvironment(moto.env);
const { elb, vpcId, subnetIds } = moto;
const instances = [await moto.runInstance(), await moto.runInstance(), await moto.runInstance()];
const stopped = await moto.stopInstance(await moto.runInstance());

const TCP = { type: 'tcp', delay: 5, timeout: 4, retries: 6, recoveries: 2 };
const HTTPS = { type: 'https', delay: 5, timeout: 4, retries: 3, recoveries: 5, port: 8443, path: '/readyz' };
const ATTRIBUTES = {
  'preserve_client_ip.enabled': 'false',
  'target_health_state.unhealthy.connection_termination.enabled': 'false',
  'target_health_state.unhealthy.draining_interval_seconds': '300',
};
const settings = (monitor, attributes = ATTRIBUTES) => ({
  algorithm: 'round_robin',
  protocol: 'tcp',
  proxyProtocol: false,
  monitor,
  attributes,
});
const members = (port, targets) => targets.map((target) => ({ target, port }));
const pool = (port, monitor = TCP, targets = instances.slice(0, 2)) => ({
  name: `tcp-${port}`,
  settings: settings(monitor),
  members: members(port, targets),
});
const listener = (port) => ({ port, protocol: 'tcp', pool: `tcp-${port}`, routes: [] });
const tagsOf = async (arn) =>
  Object.fromEntries(
    (await elb.describeTags({ ResourceArns: [arn] })).TagDescriptions[0].Tags.map(({ Key, Value }) => [Key, Value]),
  );
const foreignGroup = async (Name) =>
  (await elb.createTargetGroup({ Name, Protocol: 'TCP', Port: 80, VpcId: vpcId })).TargetGroups[0].TargetGroupArn;
const forward = (TargetGroupArn) => [{ Type: 'forward', TargetGroupArn }];

/** A driver with no memory, as after a restart. */
function newDriver() {
  const calls = [];
  const driver = createAwsDriver({ region: moto.region, observe: (call) => calls.push(call) });
  return { ...driver, calls, writes: () => calls.filter(({ write }) => write).length };
}

function source(name, spec, site) {
  const prefix = sourcePrefix('test', { kind: 'AWSCluster', namespace: 'default', name });
  return {
    prefix,
    action: 'create-load-balancer',
    mark: markOf(prefix, 'primary'),
    site: { vpcId, subnetIds: subnetIds.slice(0, 2), securityGroupIds: [], ...site },
    spec: {
      name,
      family: 'network',
      public: true,
      pools: [pool(6443)],
      listeners: [listener(6443)],
      firewall: [],
      tags: { team: 'a' },
      ...spec,
    },
  };
}

async function created(...description) {
  const creation = source(...description);
  const driver = newDriver();
  const { id } = await driver.create(creation);
  const read = async (through = driver) => through.read(await through.get(id));
  const edit = async (change) => {
    await driver.edit(await read(), change);
    return read();
  };
  return { ...creation, driver, id, read, edit };
}

/** A pool as it was read, cut to what its spec says. */
function asSpec({ name, settings: actual, members }, keys = Object.keys(ATTRIBUTES)) {
  const attributes = Object.fromEntries(keys.map((key) => [key, actual.attributes[key]]));
  return { name, settings: { ...actual, attributes }, members: members.map(({ target, port }) => ({ target, port })) };
}
const names = ({ pools }) => pools.map(({ name }) => name).sort();

t.test('what is read back equals what was created', async (t) => {
  const securityGroupIds = [await moto.createSecurityGroup('whole')];
  const attributes = { 'load_balancing.cross_zone.enabled': 'true' };
  const wanted = {
    public: false,
    attributes,
    pools: [pool(6443, HTTPS), pool(22623)],
    listeners: [listener(6443), listener(22623)],
  };
  const { read, spec, site, mark, driver } = await created('whole', wanted, { securityGroupIds });
  const actual = await read();
  t.hasStrict(actual, { name: 'whole', state: 'active', family: 'network', public: false, vpcId, attributes });
  t.strictSame(
    [actual.marks, actual.subnetIds, actual.securityGroupIds, actual.securityGroups],
    [[mark], site.subnetIds, securityGroupIds, []],
  );
  t.strictSame(
    actual.pools.map((each) => asSpec(each)),
    spec.pools,
  );
  t.strictSame(
    actual.listeners.map(({ port, protocol, pool, routes }) => ({ port, protocol, pool, routes })),
    spec.listeners,
  );
  t.equal(actual.pools[0].members[0].health, 'ok');
  t.match(actual.pools[0].id, /targetgroup\/apiserver-target-[0-9a-f]{15}\//);
  t.match(actual.pools[1].id, /targetgroup\/additional-listener-[0-9a-f]{12}\//);
  for (const { id } of [actual, ...actual.pools, ...actual.listeners])
    t.has(await tagsOf(id), { team: 'a', 'lbwarden.dev/mark': mark });
  const writes = driver.writes();
  await read();
  t.equal(driver.writes(), writes, 'reading writes nothing');
});

t.test('a repeated create finishes the job and duplicates nothing', async (t) => {
  const first = await created('repeated');
  const { id } = await newDriver().create(
    source('repeated', { pools: [pool(6443), pool(80)], listeners: [listener(6443), listener(80)] }),
  );
  const actual = await first.read();
  t.equal(id, first.id);
  t.same(names(actual), ['tcp-6443', 'tcp-80']);
  t.same(
    actual.listeners.map(({ port }) => port),
    [6443, 80],
  );
});

t.test("somebody else's load balancer or target group is never taken", async (t) => {
  const [{ DNSName }] = (await elb.createLoadBalancer({ Name: 'taken', Type: 'network', Subnets: subnetIds }))
    .LoadBalancers;
  const driver = newDriver();
  const creation = source('taken');
  await t.rejects(driver.create(creation), { kind: 'refused', message: /load balancer taken exists/ });
  const rival = await driver.findRival({ name: 'taken', vpcId: creation.site.vpcId }, 0);
  t.strictSame(rival.marks, []);
  t.same(
    await driver.findRival({ name: 'other', vpcId: creation.site.vpcId, hostname: DNSName.toUpperCase() }, 0),
    rival,
  );
  t.equal(
    await driver.findRival({ name: 'other', vpcId: creation.site.vpcId, hostname: 'api.example.com' }, 0),
    undefined,
  );
  await t.rejects(driver.edit(await driver.read(rival), { action: 'delete-load-balancer' }), {
    message: /bears no mark/,
  });
  t.equal(driver.writes(), 0);

  const { edit, mark } = await created('squatted');
  await foreignGroup(targetGroupName(mark, vpcId, 'tcp-80'));
  await t.rejects(edit({ action: 'create-pool', pool: pool(80) }), {
    kind: 'refused',
    message: /target group .* exists/,
  });
});

t.test('a stopped instance keeps no other out', async (t) => {
  const { read, edit } = await created('stopped', { pools: [pool(6443, TCP, [stopped, instances[0]])] });
  t.same(asSpec((await read()).pools[0]).members, members(6443, [instances[0]]));
  t.equal((await read()).listeners.length, 1);
  const refused = { kind: 'refused', message: /^RegisterTargets: InvalidTarget/ };
  await t.rejects(edit({ action: 'add-member', pool: 'tcp-6443', member: { target: stopped, port: 6443 } }), refused);
  await t.rejects(
    edit({ action: 'replace-members', pool: 'tcp-6443', members: members(6443, [stopped, instances[1]]) }),
    refused,
  );
  t.same(asSpec((await read()).pools[0]).members, members(6443, [instances[1]]));
});

t.test('members come and go', async (t) => {
  const { driver, read, edit } = await created('members');
  const targetsAfter = async (change) =>
    (await edit({ pool: 'tcp-6443', ...change })).pools[0].members.map(({ target }) => target);
  const member = { target: instances[2], port: 6443 };
  t.same(await targetsAfter({ action: 'add-member', member }), instances);
  const stale = await read();
  t.same(await targetsAfter({ action: 'remove-member', member }), instances.slice(0, 2));
  await driver.edit(stale, { action: 'replace-members', pool: 'tcp-6443', members: members(6443, [instances[0]]) });
  t.match((await read()).pools[0].members, { length: 1 }, 'though another writer had removed one of them');
  const writes = driver.writes();
  t.same(
    await targetsAfter({ action: 'replace-members', members: members(6443, instances.slice(1)) }),
    instances.slice(1),
  );
  t.equal(driver.writes() - writes, 2);
});

t.test('settings, placement and tags follow their edits', async (t) => {
  const [a, b] = [await moto.createSecurityGroup('a'), await moto.createSecurityGroup('b')];
  const { edit } = await created('tuned', {}, { securityGroupIds: [a] });
  for (const monitor of [HTTPS, { ...TCP, type: 'http', path: '/' }, { ...TCP, port: 6443 }, TCP]) {
    const wanted = settings(monitor, { ...ATTRIBUTES, 'preserve_client_ip.enabled': String(monitor === HTTPS) });
    t.strictSame(
      asSpec((await edit({ action: 'update-pool', pool: 'tcp-6443', settings: wanted })).pools[0]).settings,
      wanted,
    );
  }
  t.same((await edit({ action: 'attach-security-group', groupId: b })).securityGroupIds, [a, b]);
  t.same((await edit({ action: 'detach-security-group', groupId: a })).securityGroupIds, [b]);
  t.same((await edit({ action: 'set-subnets', subnetIds })).subnetIds.sort(), subnetIds.toSorted());
  const attributes = { 'load_balancing.cross_zone.enabled': 'true' };
  t.has((await edit({ action: 'set-attributes', attributes })).attributes, attributes);
  const tagged = await edit({ action: 'set-tags', tags: { team: 'b' } });
  t.same(
    [tagged.tags.team, (await tagsOf(tagged.pools[0].id)).team, (await tagsOf(tagged.listeners[0].id)).team],
    ['b', 'b', 'b'],
  );
  await t.rejects(edit({ action: 'set-tags', tags: { 'lbwarden.dev/mark': 'x' } }), { kind: 'refused' });
  for (const action of ['add-route', 'remove-route', 'add-rule', 'remove-rule'])
    await t.rejects(edit({ action }), { kind: 'refused' });
});

t.test('a pool without a listener is seen, also after a restart', async (t) => {
  const { driver, prefix, read, edit } = await created('halfway');
  t.same(names(await edit({ action: 'create-pool', pool: pool(80) })), ['tcp-6443', 'tcp-80']);
  t.same(names(await read(newDriver())), ['tcp-6443', 'tcp-80']);
  t.same(await driver.findLeftovers(prefix, Date.now()), [], 'and is no leftover while its load balancer lives');
  t.match((await edit({ action: 'create-listener', listener: listener(80) })).listeners[1], listener(80));
  t.same(names(await edit({ action: 'delete-listener', port: 80 })), ['tcp-6443', 'tcp-80']);
  t.same(names(await edit({ action: 'delete-pool', pool: 'tcp-80' })), ['tcp-6443']);
  t.same((await edit({ action: 'update-listener', listener: { port: 6443, protocol: 'tcp' } })).listeners, []);
});

t.test('a foreign target group shows under its own name and is never deleted', async (t) => {
  const { id, read, edit } = await created('invaded');
  const [byHand, lookalike] = [await foreignGroup('by-hand'), await foreignGroup('tcp-6443')];
  await elb.modifyListener({ ListenerArn: (await read()).listeners[0].id, DefaultActions: forward(byHand) });
  await elb.createListener({ LoadBalancerArn: id, Protocol: 'TCP', Port: 80, DefaultActions: forward(lookalike) });
  t.same(
    (await read()).listeners.map(({ pool }) => pool),
    ['by-hand', lookalike],
  );
  await t.rejects(edit({ action: 'delete-pool', pool: 'by-hand' }), { message: /not ours/ });
  t.equal((await edit({ action: 'update-listener', listener: listener(6443) })).listeners[0].pool, 'tcp-6443');
});

t.test('deletion respects protection, and leaves target groups to be removed', async (t) => {
  const { driver, id, prefix, mark, read, edit } = await created('deleted');
  const protect = (Value) =>
    elb.modifyLoadBalancerAttributes({
      LoadBalancerArn: id,
      Attributes: [{ Key: 'deletion_protection.enabled', Value }],
    });
  await protect('true');
  await t.rejects(edit({ action: 'delete-load-balancer' }), { kind: 'refused', message: /deletion protection/ });
  t.match(await newDriver().findMarked(prefix, 0), { length: 1, 0: { id } });
  await protect('false');
  await driver.edit(await read(), { action: 'delete-load-balancer' });
  t.equal(await driver.get(id), undefined);
  t.same(await driver.findMarked(prefix, 0), []);
  const leftovers = await newDriver().findLeftovers(prefix, 0);
  t.match(leftovers, { length: 1, 0: { type: 'target group', mark } });
  t.same(await driver.findLeftovers(prefix, 0), leftovers);

  const other = await created('holder');
  const { Listeners } = await elb.createListener({
    LoadBalancerArn: other.id,
    Protocol: 'TCP',
    Port: 80,
    DefaultActions: forward(leftovers[0].id),
  });
  await t.rejects(driver.removeLeftover(leftovers[0]), { kind: 'refused', message: /holder uses/ });
  await elb.deleteListener({ ListenerArn: Listeners[0].ListenerArn });
  await driver.removeLeftover(leftovers[0]);
  await driver.removeLeftover(leftovers[0]);
  t.same(await driver.findLeftovers(prefix, 0), []);
});

t.test("a source's calls do not grow with the region", async (t) => {
  const { prefix } = await created('counted');
  const cost = async () => {
    const driver = newDriver();
    const pass = async () => {
      await driver.read((await driver.findMarked(prefix, 0))[0]);
      await driver.findLeftovers(prefix, 0);
    };
    await pass();
    const before = driver.calls.length;
    await pass();
    return driver.calls.length - before;
  };
  const small = await cost();
  for (let n = 0; n < 25; n++) {
    await elb.createLoadBalancer({ Name: `filler-${n}`, Type: 'network', Subnets: subnetIds });
    await foreignGroup(`additional-listener-${n}`);
  }
  t.equal(await cost(), small);
});

t.test('what cannot be done is refused before any call', async (t) => {
  const driver = newDriver();
  const placement = { vpc: { id: vpcId }, subnets: [{ id: 'a' }, { id: 'a' }], securityGroups: [{ id: 'b' }] };
  t.strictSame(await driver.locate(placement), { vpcId, subnetIds: ['a'], securityGroupIds: ['b'] });
  for (const bad of [{ vpc: undefined }, { subnets: [] }, { subnets: [{ name: 'a' }] }])
    await t.rejects(driver.locate({ ...placement, ...bad }), { kind: 'refused' });
  const specs = [
    { family: 'application' },
    { tags: { 'lbwarden.dev/mark': 'x' } },
    { listeners: [{ ...listener(443), routes: [{ hostname: 'a', pool: 'b' }] }] },
  ];
  for (const spec of specs) await t.rejects(driver.create(source('bad', spec)), { kind: 'refused' });
  for (const id of ['', 'nonsense', 'arn:aws:elasticloadbalancing:eu-west-1:1:loadbalancer/net/a/1'])
    t.equal(await driver.get(id), undefined);
  t.same(driver.calls, []);
});
