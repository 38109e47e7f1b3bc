import t from 'tap';
import { CLI } from '../../src/sandbox/package-root.ts';
import { FIXTURES } from './fixtures.js';
import { policyMeaning } from './policy-meaning.js';

for (const { version, folder, read } of FIXTURES) {
  t.test(`a policy file of ${version} keeps its meaning`, async (t) => {
    const [released, today] = [read('policy-meaning.yaml'), await policyMeaning(CLI, folder)];
    // Rules that came later may find more.
    const releasedRules = new Set(Object.values(released.modes).flat());
    for (const [mode, ids] of Object.entries(released.modes)) {
      const now = today.modes[mode].filter((id) => releasedRules.has(id));
      t.strictSame(new Set(now), new Set(ids), `the same rules have the mode ${mode}`);
    }
    t.strictSame(
      today.findings.filter(({ rule }) => releasedRules.has(rule)),
      released.findings,
      'the same findings are errors, warnings and skipped',
    );
  });
}
