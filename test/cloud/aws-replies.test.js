// Replies that moto never gives, from a server that says what it is told to.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { inspect } from 'node:util';
import t from 'tap';
import { connect } from '../../src/cloud/aws/api.ts';
import { createAwsDriver } from '../../src/cloud/aws/driver.ts';
import { listLoadBalancers, summaryOf } from '../../src/cloud/aws/load-balancers.ts';
import { readMembers } from '../../src/cloud/aws/members.ts';
import { Limiter } from '../../src/cloud/limiter.ts';
import { systemClock } from '../../src/runtime/clock.ts';
import { awsEnvironment, REGION, useEnvironment } from './aws-moto.js';

const MARK = `lbwarden-${'0'.repeat(8)}-${'1'.repeat(24)}-${'2'.repeat(8)}`;
const failure =
  (status, code, message = 'why') =>
  (response) =>
    response
      .writeHead(status)
      .end(`<ErrorResponse><Error><Code>${code}</Code><Message>${message}</Message></Error></ErrorResponse>`);
const success = (xml) => (response, action) =>
  response.end(`<${action}Response><${action}Result>${xml}</${action}Result></${action}Response>`);
const list = (name, items) => `<${name}>${items.map((item) => `<member>${item}</member>`).join('')}</${name}>`;
const loadBalancers = (arn, more = '') =>
  success(list('LoadBalancers', [`<LoadBalancerArn>${arn}</LoadBalancerArn><Type>network</Type>`]) + more);
const tags = (arn, pairs) =>
  success(list('TagDescriptions', [`<ResourceArn>${arn}</ResourceArn>${list('Tags', pairs)}`]));

/** Gives the replies in turn. */
async function scripted(t, replies, timeoutMs) {
  const actions = [];
  const server = createServer(async (request, response) => {
    actions.push(new URLSearchParams(await text(request)).get('Action'));
    replies[actions.length - 1](response, actions.at(-1));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  const address = `127.0.0.1:${server.address().port}`;
  useEnvironment(awsEnvironment(`http://${address}`));
  const calls = [];
  const options = { region: REGION, observe: (call) => calls.push(call), timeoutMs };
  return { api: connect(options), driver: createAwsDriver(options), options, server, address, actions, calls };
}

const quotesToken = 'x-amz-security-token:dummy-session-token';
for (const [what, reply, kind, status, message] of [
  ['a quota', failure(400, 'TooManyListeners'), 'refused', 400, 'TooManyListeners: why'],
  ['a missing permission', failure(403, 'AccessDenied', 'no\nway'), 'refused', 403, 'AccessDenied: no\\u000away'],
  [
    'a bad signature',
    failure(403, 'SignatureDoesNotMatch', quotesToken),
    'refused',
    403,
    'SignatureDoesNotMatch (HTTP 403)',
  ],
  [
    'half a signature',
    failure(400, 'IncompleteSignature', quotesToken),
    'refused',
    400,
    'IncompleteSignature (HTTP 400)',
  ],
  ['a resource in use', failure(400, 'ResourceInUse'), 'busy', 400, 'ResourceInUse: why'],
  ['throttling', failure(400, 'Throttling'), 'unavailable', 400, 'Throttling: why'],
  ['a server error', failure(503, 'ServiceUnavailable'), 'unavailable', 503, 'ServiceUnavailable (HTTP 503)'],
  ['a gateway page', (response) => response.writeHead(502).end('<h1>Bad'), 'unavailable', 502, '(HTTP 502)'],
  ['a reset', (response) => response.destroy(), 'unavailable', 0, 'ECONNRESET'],
]) {
  t.test(`${what} is ${kind}, and the write is not repeated`, async (t) => {
    const { api, actions, calls } = await scripted(t, [reply]);
    const error = await api('createListener', {}).catch((thrown) => thrown);
    t.match(error, { kind, message });
    t.notMatch(inspect(error, { depth: null }), /dummy/);
    t.same([actions, calls], [['CreateListener'], [{ write: true, status }]]);
  });
}

t.test('a reply that never comes, or never ends, times out', async (t) => {
  for (const reply of [() => {}, (response) => response.write('<')]) {
    const { api } = await scripted(t, [reply], 300);
    await t.rejects(api('describeLoadBalancers', {}), {
      kind: 'unavailable',
      message: /DescribeLoadBalancers: (TimeoutError|ETIMEDOUT)/,
    });
  }
});

t.test('a failed read is never "nothing"', async (t) => {
  const { driver } = await scripted(t, Array(3).fill(failure(403, 'AccessDenied')));
  await t.rejects(driver.get(`arn:aws:elasticloadbalancing:${REGION}:1:loadbalancer/net/a/1`), { status: 403 });
  await t.rejects(driver.findMarked('lbwarden-', 0), { status: 403 });
  await t.rejects(driver.findLeftovers('lbwarden-', 0), { status: 403 });
});

t.test('a create that "succeeds" on a load balancer that somebody has just made is refused', async (t) => {
  const { driver, actions } = await scripted(t, [
    failure(400, 'LoadBalancerNotFound'),
    loadBalancers('a'),
    loadBalancers('a'),
    tags('a', []),
  ]);
  const spec = { name: 'a', family: 'network', listeners: [], pools: [] };
  await t.rejects(driver.create({ spec, site: { subnetIds: ['s'], securityGroupIds: [] }, mark: MARK }), {
    kind: 'refused',
  });
  t.same(actions, ['DescribeLoadBalancers', 'CreateLoadBalancer', 'DescribeLoadBalancers', 'DescribeTags']);
});

t.test('a listing follows pages, and survives a deletion halfway', async (t) => {
  const gone = failure(400, 'LoadBalancerNotFound');
  const marked = tags('b', [`<Key>lbwarden.dev/mark</Key><Value>${MARK}</Value>`]);
  const { api } = await scripted(t, [
    loadBalancers('a', '<NextMarker>2</NextMarker>'),
    loadBalancers('b'),
    gone,
    gone,
    marked,
  ]);
  t.same(
    (await listLoadBalancers(api)).map(({ mark }) => mark),
    [undefined, MARK],
  );
});

t.test("states and health are given in IBM's words, and a draining target is no member", async (t) => {
  const stateOf = (Code) => summaryOf({ State: { Code } }, {}).state;
  t.same(['provisioning', 'active', 'active_impaired', 'failed'].map(stateOf), [
    'create_pending',
    'active',
    'active',
    'failed',
  ]);
  const states = ['initial', 'healthy', 'unhealthy', 'unhealthy.draining', 'draining', 'unused'];
  const targets = states.map(
    (state) => `<Target><Id>${state}</Id></Target><TargetHealth><State>${state}</State></TargetHealth>`,
  );
  const { api } = await scripted(t, [success(list('TargetHealthDescriptions', targets))]);
  t.same(Object.fromEntries((await readMembers(api, 'arn')).map(({ target, health }) => [target, health])), {
    initial: 'unknown',
    healthy: 'ok',
    unhealthy: 'faulted',
    'unhealthy.draining': 'faulted',
    unused: 'unknown',
  });
});

t.test('a region is checked before it becomes part of a host name', async (t) => {
  const { options } = await scripted(t, []);
  for (const region of ['us-east-1', 'us-gov-west-1', 'ap-southeast-7', 'eusc-de-east-1'])
    t.ok(createAwsDriver({ ...options, region }));
  for (const region of ['', 'us-east-1.example.com', 'us-east-1/', 'us-east-1\n', 'US-EAST-1', 'us-east-1a']) {
    t.throws(() => createAwsDriver({ ...options, region }), { kind: 'refused' });
  }
});

t.test('missing credentials are named', async (t) => {
  const { api, actions } = await scripted(t, []);
  delete process.env.AWS_ACCESS_KEY_ID;
  await t.rejects(api('describeLoadBalancers', {}), { message: /default chain gave no credentials/ });
  t.same(actions, []);
});

t.test('HTTPS_PROXY is used unless NO_PROXY names the host', async (t) => {
  const { server, address, options } = await scripted(t, []);
  const tunnels = [];
  const TLS_HANDSHAKE = 0x16;
  server.on('connect', (request, socket) => {
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.once('data', ([firstByte]) => {
      tunnels.push([request.url, firstByte]);
      socket.destroy();
    });
  });
  for (const NO_PROXY of ['', '127.0.0.1']) {
    useEnvironment({ ...awsEnvironment(`https://${address}`), HTTPS_PROXY: `http://${address}`, NO_PROXY });
    await t.rejects(connect(options)('describeLoadBalancers', {}), { kind: 'unavailable' });
    t.same(tunnels, [[address, TLS_HANDSHAKE]]);
  }
});

t.test('no call goes out once the Lease is lost', async (t) => {
  const { options, actions } = await scripted(t, []);
  await t.rejects(connect({ ...options, signal: AbortSignal.abort() })('deleteListener', { ListenerArn: 'x' }));
  t.same(actions, []);
});

t.test('behind the limiter, a throttled read is tried again after Retry-After, and a write is not', async (t) => {
  const throttled = (response) => failure(400, 'Throttling')(response.setHeader('Retry-After', '7'));
  const { options, actions } = await scripted(t, [throttled, loadBalancers('arn'), throttled]);
  let time = 0;
  const clock = {
    ...systemClock,
    now: () => time,
    setTimer: (ms, callback) => systemClock.setTimer(0, () => ((time += ms), callback())),
  };
  const driver = createAwsDriver({ ...options, clock, limiter: new Limiter(clock, 10) });
  t.same((await driver.listStates(-1)).items, [{ id: 'arn', state: 'create_pending' }]);
  t.equal(Math.round(time / 1000), 7);
  await t.rejects(driver.removeLeftover({ id: 'arn' }), { kind: 'unavailable' });
  t.same(actions, ['DescribeLoadBalancers', 'DescribeLoadBalancers', 'DeleteTargetGroup']);
});
