import t from 'tap';
import { RequestLog } from '../../src/sandbox/simulator/request-log.ts';
import { startSimulator } from '../../src/sandbox/simulator/server.ts';
import { eventually } from '../support/eventually.js';
import { API_KEY_GRANT, FORM, loadBalancer, outcome, pool, QUERY, SCHEMA_FILE, session } from './session.js';

async function served(t, settings) {
  const { url, close, simulator } = await startSimulator({ schemaFile: SCHEMA_FILE, ...settings });
  t.teardown(close);
  const token = await (
    await fetch(`${url}/identity/token`, { method: 'POST', headers: FORM, body: API_KEY_GRANT })
  ).json();
  const headers = { authorization: `Bearer ${token.access_token}`, 'content-type': 'application/json' };
  const call = (method, path, body, signal) =>
    fetch(`${url}/v1${path}?${QUERY}`, { method, headers, body: JSON.stringify(body), signal });
  const look = async (path) => (await fetch(`${url}/sim${path}`)).json();
  return { url, simulator, call, look };
}

t.test('over HTTP a load balancer turns active, and only calls to /v1 are logged', async (t) => {
  const { url, call, look } = await served(t, { latencyMs: 1 });
  await call('POST', '/load_balancers', loadBalancer('a'));
  const missing = await call('GET', '/load_balancers/absent');
  t.equal((await missing.json()).trace, missing.headers.get('x-request-id'));
  await eventually(async () => (await look('/state')).load_balancers[0].provisioning_status === 'active');
  t.strictSame(await look('/requests'), [
    { method: 'POST', path: '/v1/load_balancers', status: 201 },
    { method: 'GET', path: '/v1/load_balancers/absent', status: 404 },
  ]);
  t.match(await look('/requests?details=true'), [
    { time: Number, query: QUERY, body: /"name":"a"/ },
    { error: /not_found/ },
  ]);
  await fetch(`${url}/sim/requests`, { method: 'DELETE' });
  t.same(await look('/requests'), []);
});

t.test('a body past the limit is refused', async (t) => {
  const { call } = await served(t);
  t.equal((await call('POST', '/load_balancers', 'a'.repeat(2 ** 20))).status, 413);
});

t.test('a write whose reply is lost has taken effect', async (t) => {
  const { call, look } = await served(t, { rates: { lostReply: 1 } });
  const seen = new Set();
  for (let n = 0; n < 10; n++)
    seen.add(
      await call('POST', '/load_balancers', loadBalancer(`a${n}`)).then(
        ({ status }) => status,
        () => 'reset',
      ),
    );
  t.same([...seen].sort(), [504, 'reset']);
  t.equal((await look('/state')).load_balancers.length, 10);
});

t.test('a hung call has no effect and no reply', async (t) => {
  const { call, look } = await served(t, { rates: { hang: 1 } });
  const giveUp = new AbortController();
  const hung = t.rejects(call('POST', '/load_balancers', loadBalancer('a'), giveUp.signal), { name: 'AbortError' });
  await eventually(async () => (await look('/requests'))[0]?.status === 0);
  giveUp.abort();
  await hung;
  t.same((await look('/state')).load_balancers, []);
});

t.test('faults follow their rates and their seed, and a refused write has no effect', async (t) => {
  const run = (seed) => {
    const { sim, call, make, wait } = session({ seed, quotas: { pools: 1000 } });
    const lb = make('/load_balancers', loadBalancer('a'));
    sim.configure({ rates: { conflict: 0.1, throttle: 0.1, serverError: 0.1, nonJsonError: 0.1 } });
    const outcomes = Array.from({ length: 300 }, () => wait() && outcome(call('POST', `${lb.path}/pools`, pool())));
    return { outcomes, state: sim.state() };
  };
  const { outcomes, state } = run(7);
  t.same([...new Set(outcomes)].sort(), [
    '201',
    '409 load_balancer_update_conflict',
    '429 rate_limit_exceeded',
    '500 internal_error',
    '502',
    '503 backend_service_unavailable',
  ]);
  const made = outcomes.filter((each) => each === '201').length;
  t.equal(state.load_balancers[0].pools.length, made);
  t.ok(Math.abs(made - 300 * 0.9 ** 4) < 30, `${made} got through`);
  t.strictSame(run(7), { outcomes, state });
  t.notSame(run(8).outcomes, outcomes);
});

t.test('a full log keeps the newest calls', async (t) => {
  const log = new RequestLog(10_000);
  for (let n = 0; n < 1000; n++)
    log.add({ method: 'POST', path: `/${n}`, status: 201, query: '', body: 'a'.repeat(800) });
  t.ok(log.list(false).length <= 10);
  t.equal(log.list(false).at(-1).path, '/999');
});
