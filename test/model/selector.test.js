import fc from 'fast-check';
import t from 'tap';
import { contradictedKey, matches, parseSelector, selectorText } from '../../src/model/selector.ts';

t.test('an empty selector is none', async (t) => {
  for (const empty of [undefined, null, {}, { matchLabels: {}, matchExpressions: null }])
    t.equal(parseSelector(empty), undefined);
});

t.test('a label that every object inherits is not a label', async (t) => {
  t.notOk(matches(parseSelector({ matchExpressions: [{ key: 'constructor', operator: 'Exists' }] }), {}));
});

t.test('a selector with a problem matches nothing', async (t) => {
  t.notOk(matches(parseSelector({ matchExpressions: [{ key: 'a', operator: 'NotIn' }] }), {}));
});

t.test("its text is kubectl's, in any order", async (t) => {
  const matchExpressions = [
    { key: 'c', operator: 'NotIn', values: ['2', '1'] },
    { key: 'b', operator: 'DoesNotExist' },
  ];
  t.equal(selectorText(parseSelector({ matchExpressions, matchLabels: { a: '1' } })), '!b,a=1,c notin (1,2)');
});

t.test('the satisfiability check agrees with trying every label set', async (t) => {
  const key = fc.constantFrom('a', 'b');
  const expression = fc.oneof(
    fc.record({ key, operator: fc.constantFrom('In', 'NotIn'), values: fc.subarray(['', '1', '2'], { minLength: 1 }) }),
    fc.record({ key, operator: fc.constantFrom('Exists', 'DoesNotExist') }),
  );
  const states = [undefined, '', '1', '2', 'unlisted'];
  const labelSets = states.flatMap((a) => states.map((b) => JSON.parse(JSON.stringify({ a, b }))));
  const samples = fc.sample(fc.array(expression, { minLength: 1, maxLength: 5 }), { seed: 1, numRuns: 5000 });
  const selectors = samples.map((matchExpressions) => parseSelector({ matchExpressions }));
  const unmatchable = selectors.filter((selector) => !labelSets.some((labels) => matches(selector, labels)));
  t.ok(unmatchable.length > 500 && unmatchable.length < 4500, 'both outcomes are common');
  t.same(
    selectors.filter((selector) => contradictedKey(selector) !== undefined).map(selectorText),
    unmatchable.map(selectorText),
  );
});
