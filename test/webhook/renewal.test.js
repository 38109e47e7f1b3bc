import { X509Certificate } from 'node:crypto';
import t from 'tap';
import { expiryOf } from '../../src/webhook/certificates/key-pair.ts';
import { renew } from '../../src/webhook/certificates/renewal.ts';
import { subjectsIn } from './installation.js';

const DAY = 86_400_000;
const START = Date.UTC(2030, 0, 1);
const TERMS = { names: ['hook.system.svc'], leafLifetimeMs: 90 * DAY, caLifetimeMs: 720 * DAY };
const EMPTY = { 'ca.crt': '', 'ca.key': '', 'tls.crt': '', 'tls.key': '' };

const on = (day, stored, { terms, ...situation } = {}) =>
  renew(stored, { ...TERMS, ...terms }, { now: START + day * DAY, trusted: [], mayDropOldCas: false, ...situation });
const changes = (before, after) => Object.keys(after).filter((key) => after[key] !== before[key]);
const LEAF = ['tls.crt', 'tls.key'];
const first = await on(0, EMPTY);

t.test('only what is due, damaged or misnamed is replaced', async (t) => {
  t.same(changes(first, await on(59, first)), []);
  t.same(changes(first, await on(61, first)), LEAF);
  t.same(changes(first, await on(1, { ...first, 'tls.key': first['ca.key'] })), LEAF);
  t.same(changes(first, await on(1, first, { terms: { names: ['renamed.system.svc'] } })), LEAF);
  t.same(changes(first, await on(481, first)), Object.keys(EMPTY));
});

t.test('the old CA stays until it may be dropped, or has expired', async (t) => {
  const rotated = await on(481, first);
  const [fresh, old] = subjectsIn(rotated['ca.crt']);
  t.same([old], subjectsIn(first['ca.crt']));
  t.same(changes(rotated, await on(482, rotated)), []);
  t.same(subjectsIn((await on(482, rotated, { mayDropOldCas: true }))['ca.crt']), [fresh]);
  t.same(subjectsIn((await on(721, rotated))['ca.crt']), [fresh]);
  t.equal(subjectsIn((await on(481, first, { mayDropOldCas: true }))['ca.crt']).length, 2, 'not as it is replaced');
});

t.test('a certificate never outlives its CA', async (t) => {
  const { 'ca.crt': ca, 'tls.crt': leaf } = await on(400, first, { terms: { leafLifetimeMs: 720 * DAY } });
  t.equal(expiryOf(new X509Certificate(leaf)), expiryOf(new X509Certificate(ca)));
});

t.test('replicas with different lifetimes settle on the shorter', async (t) => {
  const short = await on(1, first, { terms: { leafLifetimeMs: DAY } });
  t.same(changes(first, short), LEAF);
  t.same(changes(short, await on(1.1, short)), []);
});
