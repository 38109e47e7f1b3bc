import { Registry } from 'prom-client';
import t from 'tap';
import { WebhookMetrics } from '../../src/webhook/metrics.ts';
import { MAX_FAULTS, replyTo } from '../../src/webhook/reply.ts';
import { admissionRoutes } from '../../src/webhook/routes.ts';
import { AdmissionServer } from '../../src/webhook/server.ts';
import { recordingLog } from '../kube/recording.js';
import { certificateFiles, HOST, reviewClient } from './harness.js';
import { powerVsCluster, reviewOf } from './samples.js';

const finding = (severity, more) => ({ rule: 'some-rule', severity, field: 'spec.x', message: 'm', fix: 'f', ...more });
const responseTo = (findings, patch) => JSON.parse(replyTo('u', { findings, patch })).response;
const many = (count, severity) => Array.from({ length: count }, (_, i) => finding(severity, { field: `spec.x[${i}]` }));

t.test('a warning is one line, however its text was written', async (t) => {
  const { warnings } = responseTo([finding('warning', { message: 'a\nb\t\u001b[31m' })]);
  t.same(warnings, ['[some-rule] spec.x: a\\u000ab\\u0009\\u001b[31m; f']);
});

t.test('warnings stay within what the API server passes on whole, and count the rest', async (t) => {
  const { warnings } = responseTo([finding('warning', { message: 'x'.repeat(10_000) }), ...many(1000, 'warning')]);
  t.ok(warnings.join('').length < 4096);
  t.match(warnings[1], 'spec.x[0]', 'a long one leaves room');
  t.match(warnings.at(-1), new RegExp(`^${1001 - (warnings.length - 1)} more warnings`));
});

t.test('a denial of a generated object counts the faults that it leaves out', async (t) => {
  const { status } = responseTo(many(MAX_FAULTS + 5, 'error'));
  t.equal(status.details.causes.length, MAX_FAULTS);
  t.match(status.message, /\n5 more errors/);
});

t.test('a denial carries its warnings and no patch, and an exception is silent', async (t) => {
  const denied = responseTo([finding('error'), finding('warning')], [{ op: 'remove', path: '/spec' }]);
  t.same(Object.keys(denied), ['uid', 'allowed', 'status', 'warnings']);
  const skipped = { skipped: { reason: 'known' } };
  t.strictSame(responseTo([finding('error', skipped), finding('warning', skipped)]), { uid: 'u', allowed: true });
});

t.test('a fault of our own is a 500, so that the failure policy decides', async (t) => {
  const tls = await certificateFiles();
  const [log, registry] = [recordingLog(), new Registry()];
  // Even one that looks like a sender's.
  const decide = () => Promise.reject(Object.assign(new Error('a bug'), { status: 404 }));
  const server = new AdmissionServer(admissionRoutes({ decide, log, metrics: new WebhookMetrics(registry) }));
  server.present(tls);
  const client = reviewClient(t, await server.listen({ address: HOST, port: 0 }), tls.ca);
  t.has(await client.send('/validate', JSON.stringify(reviewOf(powerVsCluster('alder')))), { status: 500 });
  t.match(log.lines, [{ msg: 'review failed', name: 'alder', error: /a bug/ }]);
  t.match(await registry.metrics(), 'verdict="error"} 1');
  await server.drain(0);
});
