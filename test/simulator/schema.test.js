import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import t from 'tap';
import { routeOf } from '../../src/sandbox/simulator/operation.ts';
import { scratchFolder } from '../support/scratch.js';
import { NO_UPSTREAM } from '../support/upstream.js';
import { loadBalancer, outcome, SCHEMA_FILE, session } from './session.js';
import { tour } from './tour.js';

const skip = SCHEMA_FILE ? false : NO_UPSTREAM;
const readSchema = () => JSON.parse(readFileSync(SCHEMA_FILE, 'utf8'));

t.test('a tour of the API leaves only what it did not delete', async (t) => {
  const client = session({ schemaFile: undefined });
  tour(client);
  const state = client.sim.state();
  t.same(
    state.load_balancers.map(({ name }) => name),
    ['nlb'],
  );
  t.match(state.security_groups, { length: 1, 0: { is_default: true } });
});

t.test("the tour covers every operation of IBM's schema, and requests and replies fit it", { skip }, async (t) => {
  const client = session();
  tour(client);
  const called = client.sim.requests().map(({ method, path }) => routeOf(method, path.slice('/v1'.length)).route);
  const described = Object.values(readSchema().operations).map(({ method, path }) => routeOf(method, path).route);
  t.same([...new Set(called)].sort(), described.sort());
});

/** The value with one thing changed, in every way: a field added, dropped, or of another type or content. */
function* variants(value) {
  yield* [null, 1.5, 'other', [], {}];
  if (typeof value !== 'object' || value === null) return;
  const withField = (key, field) => Object.assign(structuredClone(value), { [key]: field });
  if (!Array.isArray(value))
    for (const key of ['surplus', 'id', 'port_min', 'url_path', 'code'])
      yield withField(key, key === 'id' || key === 'url_path' ? '/x' : 1);
  for (const key of Object.keys(value)) {
    for (const field of [undefined, ...variants(value[key])]) yield withField(key, field);
  }
}

t.test("without the schema file, whatever IBM's schema refuses is still refused", { skip }, async (t) => {
  const schema = readSchema();
  const ajv = new Ajv({ keywords: ['operations'] }).addSchema(schema);
  const shapes = new Map(Object.values(schema.operations).map((op) => [routeOf(op.method, op.path).route, op.request]));
  const client = session({ schemaFile: undefined });
  const wronglyAnswered = [];
  let tried = 0;
  const done = (method, path, body, headers) => {
    const validate = body && ajv.getSchema(schema.$id + shapes.get(routeOf(method, path).route));
    for (const text of body ? [...variants(body)].map((variant) => JSON.stringify(variant)) : []) {
      if (validate(JSON.parse(text))) continue;
      tried++;
      if (client.call(method, path, text, headers).status !== 400) wronglyAnswered.push(`${method} ${path} ${text}`);
    }
    return client.done(method, path, body, headers);
  };
  const make = (collection, body) => {
    const item = done('POST', collection, body);
    return { ...item, path: `${collection}/${item.id}` };
  };
  tour({ ...client, done, make });
  t.same(wronglyAnswered, []);
  t.ok(tried > 1000, `${tried} bodies`);
});

t.test('a mismatch with the schema file is loud', async (t) => {
  const operations = {
    list: { method: 'GET', path: '/subnets', status: 200, request: null, response: '#/definitions/Text' },
    create: { method: 'POST', path: '/load_balancers', status: 201, request: '#/definitions/Text', response: null },
  };
  const schemaFile = join(scratchFolder(), 'api.json');
  writeFileSync(schemaFile, JSON.stringify({ operations, definitions: { Text: { type: 'string' } } }));
  const { call } = session({ schemaFile });
  t.equal(outcome(call('GET', '/subnets')), '500 schema_mismatch');
  t.equal(outcome(call('POST', '/load_balancers', loadBalancer('a'))), '400 schema_mismatch');
});
