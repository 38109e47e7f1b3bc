import t from 'tap';
import { findingText } from '../../src/rules/finding.ts';
import { admit, caseFiles, loadCases } from './admit.js';

for (const file of caseFiles()) {
  t.test(file, async (t) => {
    for (const it of loadCases(file)) {
      const { verdict, findings, stored } = admit(it);
      const said = findings.map(findingText);
      t.equal(verdict, it.expect, `${it.name}: ${it.expect}`, { said });
      const decisive = findings.filter(({ severity }) => verdict !== 'deny' || severity === 'error');
      if (it.field)
        t.ok(
          decisive.some(({ field }) => field.includes(it.field)),
          `${it.name}: field`,
          { said },
        );
      for (const [path, value] of Object.entries(it.result ?? {})) {
        t.equal(
          path.split('.').reduce((at, key) => at?.[key], stored),
          value,
          `${it.name}: ${path}`,
        );
      }
    }
  });
}
