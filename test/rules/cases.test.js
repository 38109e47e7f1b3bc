import t from 'tap';
import { RULES } from '../../src/rules/catalogue.ts';
import { findingText } from '../../src/rules/finding.ts';
import { admit } from './admit.js';
import { ALL_CASES, CASE_SETS } from './all-cases.js';

/** Past this the API server may cut a warning. */
const MAX_WARNING = 256;

for (const [set, cases] of Object.entries(CASE_SETS)) {
  t.test(set, async (t) => {
    for (const it of cases) {
      const { verdict, findings, stored } = admit(it);
      const decisive = findings.filter(({ severity }) => verdict !== 'deny' || severity === 'error');
      const isAtField = ({ field }) => (it.rules ? field.endsWith(it.field) : field.includes(it.field));
      const valueAt = (path) => [path, path.split('.').reduce((at, key) => at?.[key], stored)];
      const found = {
        verdict,
        rules: it.rules && [...new Set(findings.map(({ rule }) => rule))].sort(),
        field: decisive.some(isAtField) ? it.field : undefined,
        result: it.result && Object.fromEntries(Object.keys(it.result).map(valueAt)),
      };
      const wanted = { verdict: it.expect, rules: it.rules?.toSorted(), field: it.field, result: it.result };
      t.strictSame(found, wanted, `${it.name}: ${it.expect}`, { said: findings.map(findingText) });
    }
  });
}

const outcomes = ALL_CASES.map(admit);
const findings = outcomes.flatMap((outcome) => outcome.findings);

t.test('every rule has a case in which it fires', async (t) => {
  const fired = new Set(findings.map(({ rule }) => rule));
  // This mutation is silent, so it shows only in the patch.
  if (outcomes.some(({ patch }) => patch.some(({ path }) => path.endsWith('/protocol'))))
    fired.add('listener-protocol-default');
  t.same(
    // test/audit/cloud.test.js makes the same demand of the rules that need an observation.
    RULES.filter(({ id, when }) => when !== 'cloud' && !fired.has(id)).map(({ id }) => id),
    [],
  );
});

t.test('rule ids are unique, in kebab case, and of two words or more', async (t) => {
  t.equal(new Set(RULES.map(({ id }) => id)).size, RULES.length);
  t.same(
    RULES.filter(({ id }) => !/^[a-z]+(-[a-z]+)+$/.test(id)),
    [],
  );
});

t.test('a finding fits in a warning', async (t) => {
  t.same(
    findings.map(findingText).filter((text) => text.length > MAX_WARNING),
    [],
  );
});

t.test('no finding names an object of another namespace', async (t) => {
  t.ok(ALL_CASES.some(({ given = [] }) => given.some(({ metadata }) => metadata.name === 'rival')));
  t.same(
    findings.map(findingText).filter((text) => /rival|secret/.test(text)),
    [],
  );
});
