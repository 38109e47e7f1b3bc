import fc from 'fast-check';
import t from 'tap';
import { matches, parseSelector, selectorText } from '../../src/model/selector.ts';
import { controlPlane } from '../support/control-plane.js';
import { anySelector } from './selectors.js';

const { api } = await controlPlane(t, { standIns: false });
const selectors = fc.sample(anySelector, { seed: 7, numRuns: 1200 });
const isValid = (selector) => (parseSelector(selector)?.problems.length ?? 0) === 0;

t.test('the API server accepts exactly the selectors that we do', async (t) => {
  t.setTimeout(300_000);
  const disagreements = [];
  for (const podSelector of selectors) {
    const body = { metadata: { name: 'probe' }, spec: { podSelector } };
    const { status } = await api.request(
      'POST',
      '/apis/networking.k8s.io/v1/namespaces/default/networkpolicies?dryRun=All',
      body,
    );
    if (status !== (isValid(podSelector) ? 201 : 422)) disagreements.push({ podSelector, status });
  }
  t.same(disagreements, []);
  const valid = selectors.filter(isValid).length;
  t.ok(valid > 200 && valid < 1000, `both verdicts are common: ${valid} are valid`);
});

t.test('and selects the objects that we match', async (t) => {
  t.setTimeout(300_000);
  const states = [undefined, '', '1', '2'];
  const labelSets = states.flatMap((a) => states.map((b) => JSON.parse(JSON.stringify({ a, b, 'x.io/a': a && b }))));
  await api.createNamespace('labelled');
  const path = '/api/v1/namespaces/labelled/configmaps';
  for (const [index, labels] of labelSets.entries())
    await api.request('POST', path, { metadata: { name: `n${index}`, labels } });

  const disagreements = [];
  for (const selector of selectors
    .filter(isValid)
    .flatMap((it) => parseSelector(it) ?? [])
    .slice(0, 300)) {
    const { body } = await api.request('GET', `${path}?labelSelector=${encodeURIComponent(selectorText(selector))}`);
    const theirs = body.items?.map(({ metadata }) => metadata.name).sort();
    const ours = labelSets.flatMap((labels, index) => (matches(selector, labels) ? `n${index}` : [])).sort();
    if (theirs?.join() !== ours.join())
      disagreements.push({ selector: selectorText(selector), theirs, ours, message: body.message });
  }
  t.same(disagreements, []);
});
