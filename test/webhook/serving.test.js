import { once } from 'node:events';
import { renameSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import jsonPatch from 'fast-json-patch';
import t from 'tap';
import { MAX_BUFFERED_BYTES } from '../../src/webhook/body.ts';
import { MAX_DEPTH, MAX_REVIEW_BYTES } from '../../src/webhook/review.ts';
import { TEST_TIMEOUT_MS } from '../support/control-plane.js';
import { eventually } from '../support/eventually.js';
import { scratchFolder } from '../support/scratch.js';
import { certificateFiles, HOST, patchOf, spawnWebhook, startWebhook } from './harness.js';
import { brokenListener, powerVsCluster, reviewOf } from './samples.js';

t.setTimeout(TEST_TIMEOUT_MS);
const tls = await certificateFiles();
const webhook = await startWebhook(t, tls.flags, tls.ca);
const GOOD = reviewOf(powerVsCluster('alder'));
const BROKEN = reviewOf(powerVsCluster('birch', [brokenListener(22), brokenListener(23)]));

t.test('with no Kubernetes access it says so once, and serves', async (t) => {
  const reply = await webhook.send('/validate?timeout=10s', JSON.stringify(GOOD));
  t.strictSame(JSON.parse(reply.text), {
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    response: { uid: GOOD.request.uid, allowed: true },
  });
  t.ok(Number(/timeout=(\d+)/.exec(reply.headers['keep-alive'])[1]) > 90, "keep-alive outlasts the API server's");
  t.equal((await webhook.probe('/readyz')).status, 200);
  t.equal(webhook.lines.filter(({ msg }) => /no Kubernetes access/.test(msg)).length, 1);
});

t.test('a denial lists every fault, in its message and as causes, and is logged on one line', async (t) => {
  const { allowed, status } = await webhook.validate(BROKEN);
  t.same([allowed, status.code, status.details.causes.length], [false, 403, 2]);
  for (const [index, { field, message }] of status.details.causes.entries()) {
    t.match(field, `additionalListeners[${index}].selector`);
    t.match(message, /^\[[a-z-]+\] spec\S+: .+; .+$/);
    t.match(status.message, message);
  }
  await eventually(() => webhook.logged('denied').length > 0);
  t.equal(webhook.logged('denied').length, 1);
  t.has(webhook.logged('denied')[0], { kind: 'IBMPowerVSCluster', name: 'birch', operation: 'CREATE', user: 'tester' });
  t.match(await webhook.metrics(), 'reviews_total{webhook="validate",kind="IBMPowerVSCluster",verdict="denied"} 1');
  t.match(await webhook.metrics(), /findings_total\{rule="[a-z-]+",verdict="denied"\} 2/);
});

t.test('a would-be denial says so, and is logged and counted', async (t) => {
  const lenient = await startWebhook(t, [...tls.flags, '--warn-only'], tls.ca);
  const { allowed, warnings } = await lenient.validate(BROKEN);
  t.ok(allowed);
  t.match(warnings, [/^\[selector-invalid\] .* \(would be denied if this rule were enforced\)$/, /would be denied/]);
  const advice = await lenient.validate(reviewOf(powerVsCluster('cedar', [{ port: 56500, protocol: 'tcp' }])));
  t.match(advice.warnings, { length: 1, 0: /^(?!.*would be denied)/ });
  await eventually(() => lenient.logged('would deny').length > 0);
  const line = {
    kind: 'IBMPowerVSCluster',
    namespace: 'default',
    name: 'birch',
    user: 'tester',
    rules: ['selector-invalid'],
  };
  t.match(lenient.logged('would deny'), { length: 1, 0: line });
  const counted = (await lenient.metrics()).match(/^lbwarden_admission_would_deny_total.*/gm);
  t.same(counted, ['lbwarden_admission_would_deny_total{rule="selector-invalid",kind="IBMPowerVSCluster"} 2']);
});

t.test('a patch applies, a second pass yields none, and only /mutate sends one', async (t) => {
  const object = powerVsCluster('cedar', [{ port: 22 }]);
  const response = await webhook.mutate(reviewOf(object));
  t.equal(response.patchType, 'JSONPatch');
  const patched = jsonPatch.applyPatch(structuredClone(object), patchOf(response), true).newDocument;
  t.same(patched, powerVsCluster('cedar', [{ port: 22, protocol: 'tcp' }]));
  const unpatched = { uid: response.uid, allowed: true };
  t.strictSame(await webhook.mutate(reviewOf(patched)), unpatched);
  t.strictSame(await webhook.validate(reviewOf(object)), unpatched);
  t.strictSame(await webhook.mutate(reviewOf(undefined, object)), unpatched, 'a delete is never patched');
});

t.test('a write to a subresource is not evaluated', async (t) => {
  const review = reviewOf(BROKEN.request.object, powerVsCluster('birch'), { subResource: 'status' });
  t.has(await webhook.validate(review), { allowed: true });
});

t.test('a malformed object is allowed or denied like any other', async (t) => {
  for (const fault of [{ spec: 7 }, { metadata: null }, { metadata: [] }, { spec: { loadBalancers: [null, 'x'] } }]) {
    const review = reviewOf(powerVsCluster('dogwood'));
    Object.assign(review.request.object, fault);
    t.type((await webhook.validate(review)).allowed, 'boolean');
    t.has(await webhook.mutate(review), { allowed: true });
  }
});

t.test('a malformed review gets a 4xx that names the cause', async (t) => {
  const withRequest = (change) => JSON.stringify({ ...GOOD, request: { ...GOOD.request, ...change } });
  for (const [body, cause] of [
    ['', /not JSON/],
    [JSON.stringify(GOOD).slice(0, -1), /not JSON/],
    ['null', /must be object/],
    [JSON.stringify({ ...GOOD, apiVersion: 'admission.k8s.io/v1beta1' }), /apiVersion/],
    [withRequest({ uid: undefined }), /uid/],
    [withRequest({ operation: 'PATCH' }), /operation/],
    [withRequest({ object: null }), /must have object on CREATE/],
    [withRequest({ operation: 'UPDATE' }), /must have oldObject on UPDATE/],
    ['['.repeat(MAX_REVIEW_BYTES), new RegExp(`deeper than ${MAX_DEPTH}`)],
  ]) {
    t.match(await webhook.send('/validate', body), { status: 400, text: cause });
  }
  t.has(await webhook.send('/validate', undefined, { method: 'GET' }), { status: 405, headers: { allow: 'POST' } });
  for (const path of ['/', '/validate/more', '/%zz']) t.has(await webhook.send(path, '{}'), { status: 404 });
});

t.test('the size limit is exact, and a refusal does not wait for the body', async (t) => {
  const padded = (bytes) => JSON.stringify(GOOD).padEnd(bytes);
  t.has(await webhook.send('/validate', padded(MAX_REVIEW_BYTES)), { status: 200 });
  t.has(await webhook.send('/validate', padded(MAX_REVIEW_BYTES + 1)), { status: 413 });
  const chunked = { headers: { 'transfer-encoding': 'chunked' } };
  t.has(await webhook.send('/validate', padded(MAX_REVIEW_BYTES + 1), chunked), { status: 413 });
  const announced = webhook.open('/mutate', { headers: { 'content-length': 2 ** 32 } });
  announced.on('error', () => undefined).flushHeaders();
  t.equal((await once(announced, 'response'))[0].statusCode, 413);
  announced.destroy();
  t.has(await webhook.validate(GOOD), { allowed: true });
});

t.test('too many large reviews at once are told to retry, while ordinary ones go on', async (t) => {
  const body = JSON.stringify(GOOD).padEnd(MAX_REVIEW_BYTES);
  const unfinished = Array.from({ length: Math.ceil(MAX_BUFFERED_BYTES / MAX_REVIEW_BYTES) }, () =>
    webhook.open('/validate').on('error', () => undefined),
  );
  for (const call of unfinished) call.write(body);
  const [refusal] = await Promise.any(unfinished.map((call) => once(call, 'response')));
  t.same([refusal.statusCode, refusal.headers['retry-after']], [429, '1']);
  t.has(await webhook.validate(GOOD), { allowed: true });
  for (const call of unfinished) call.destroy();
  const passes = async () => (await webhook.send('/validate', body)).status === 200;
  await t.resolves(eventually(passes), 'senders that hang up give their share back');
});

t.test('senders cannot add metric series', async (t) => {
  for (const kind of ['Unheard', 'constructor']) await webhook.validate(reviewOf({ apiVersion: 'x/v1', kind }));
  const metrics = await webhook.metrics();
  t.match(metrics, 'reviews_total{webhook="validate",kind="other",verdict="allowed"} 2');
  t.notMatch(metrics, /Unheard|constructor/);
});

t.test('a new policy applies without a restart', async (t) => {
  const rule = /^\[(.+?)\]/.exec((await webhook.validate(BROKEN)).status.details.causes[0].message)[1];
  const file = join(scratchFolder(), 'policy.yaml');
  const setMode = (mode) => {
    writeFileSync(`${file}.new`, JSON.stringify({ version: 1, rules: { [rule]: mode } }));
    renameSync(`${file}.new`, file);
  };
  setMode('enforce');
  const reloading = await startWebhook(t, [...tls.flags, '--policy', file], tls.ca);
  t.has(await reloading.validate(BROKEN), { allowed: false });
  setMode('warn');
  await eventually(async () => (await reloading.validate(BROKEN)).allowed);
  t.equal((await reloading.validate(BROKEN)).warnings.length, 2);
});

t.test('on SIGTERM it fails readiness, serves on while asking callers to hang up, and exits', async (t) => {
  const draining = await startWebhook(t, [...tls.flags, '--shutdown-delay-seconds', '5'], tls.ca);
  const body = JSON.stringify(GOOD);
  const inFlight = draining.open('/validate', { headers: { 'content-length': body.length } });
  inFlight.write(body.slice(0, 100));
  // A connection that never begins its handshake must not hold the process.
  connect(draining.port, HOST).on('error', () => undefined);
  await draining.validate(GOOD);

  const exited = draining.stop();
  await eventually(() => draining.logged('draining').length > 0);
  t.equal((await draining.probe('/readyz')).status, 503);
  t.equal((await draining.probe('/healthz')).status, 200);
  t.has(await draining.send('/validate', body), { status: 200, headers: { connection: 'close' } });
  await eventually(() => draining.send('/validate', body).then(() => false, Boolean), { what: 'the port to close' });
  const [reply] = await once(inFlight.end(body.slice(100)), 'response');
  t.match(await text(reply), '"allowed":true', 'a review in flight is still answered');
  t.equal(await exited, 0);
});

t.test('flags that cannot work end it with a message', async (t) => {
  const other = await certificateFiles();
  for (const [flags, message] of [
    [[], /pass --tls-cert-file .* or, for a self-managed certificate/],
    [['--tls-cert-file', tls.certFile], /go together/],
    [[...tls.flags, '--tls-cert-file', `${tls.certFile}.missing`], /cannot use certificate .*ENOENT/],
    [[...tls.flags, '--tls-private-key-file', other.keyFile], /the key does not match/],
    [[...tls.flags, '--port', String(webhook.port)], /EADDRINUSE/],
    [[...tls.flags, '--port', '70000'], /from 0 to 65535/],
  ]) {
    const { exited, lines } = spawnWebhook(t, flags);
    t.equal(await exited, 2);
    t.match(lines.map(({ line }) => line).join(), message);
  }
});
