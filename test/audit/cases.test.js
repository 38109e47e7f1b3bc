import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { verdictOf } from '../rules/admit.js';
import { CASE_SETS } from '../rules/all-cases.js';
import { NO_UPSTREAM, upstream } from '../support/upstream.js';
import { auditJson } from './cli.js';
import { audited } from './in-process.js';

t.setTimeout(600_000);

for (const [file, cases] of Object.entries(CASE_SETS).filter(([name]) => name.endsWith('.yaml'))) {
  t.test(`${file} gives the webhook's verdicts offline`, { timeout: 600_000 }, async (t) => {
    for (const { name, expect, field, given = [], old, object } of cases) {
      const files = { 'old.yaml': [...given, ...(old ? [old] : [])], 'new.yaml': object };
      const { status, findings } = await audited(files, ['new.yaml'], { oldPaths: ['old.yaml'], namespace: 'shop' });
      const named = field === undefined || findings.some((finding) => finding.field.includes(field));
      t.same([verdictOf(findings), status, named], [expect, expect === 'deny' ? 1 : 0, true], name, { findings });
    }
  });
}

t.test('the example has the faults that it says', async (t) => {
  const { summary } = await auditJson([join(import.meta.dirname, '../../examples/audit')]);
  t.strictSame(summary, { objects: 4, errors: 2, warnings: 1, skipped: 0, problems: 0 });
});

const valueOf = (variable) => {
  if (/COUNT|PORT|REPLICAS|SIZE|MEMORY|PROCESSORS/.test(variable)) return /PORT/.test(variable) ? '6443' : '3';
  if (variable.endsWith('REGION')) return variable.startsWith('AWS') ? 'us-east-1' : 'us-south';
  if (variable.endsWith('ZONE')) return variable.includes('POWERVS') ? 'dal10' : 'us-south-1';
  return variable.toLowerCase().replaceAll('_', '-');
};
const filledIn = (text) => text.replace(/\$\{(\w+)(?::?[=-]([^}]*))?\}/g, (_, name, preset) => preset ?? valueOf(name));

const templates = upstream('upstream/templates');
t.test("upstream's templates have no error", { timeout: 600_000, skip: !templates && NO_UPSTREAM }, async (t) => {
  t.match(await auditJson([templates]), { status: 0, summary: { objects: /^[1-9]/, errors: 0 } }, 'as one folder');
  const clean = { status: 0, objects: /^[1-9]/ };
  for (const file of readdirSync(templates, { recursive: true }).filter((name) => name.endsWith('.yaml'))) {
    const text = readFileSync(join(templates, file), 'utf8');
    t.match(await audited({ 'a.yaml': text }, ['a.yaml']), clean, file);
    t.match(await audited({ 'a.yaml': filledIn(text) }, ['a.yaml']), clean, `${file}, filled in`);
  }
});
