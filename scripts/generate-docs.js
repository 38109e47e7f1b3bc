// Writes the files that are generated from the rule catalogue. With --check it only names those that are out of date.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { RULES } from '../src/rules/catalogue.ts';
import { byFamily, fixSentence, kindsText, TRIGGER_NAMES } from '../src/rules/describe.ts';
import { POLICY_SCHEMA } from '../src/rules/policy-schema.ts';
import { DEFAULT_POLICY, modeOf } from '../src/rules/policy.ts';
import { chartSchemaText } from './chart-schema.js';

const INTRODUCTION = `# Rules

<!-- Generated from src/rules by \`make docs\`. -->

A finding reads \`[rule-id] field: what is wrong; what to do\`. \`lbwarden rules ID\` explains a rule in the terminal, and a
[policy](policy.md) changes its mode.

- A rule in mode \`enforce\` denies only what is certainly broken. It warns where the verdict needs an object that is missing,
  where a ClusterClass patch may yet complete a Template, on a Node, and on a HostedControlPlane that the operator copied from a
  HostedCluster.
- Admission counts only the faults that a request adds, even when list entries move. An audit reports old faults too.
- Under a paused Cluster or HostedCluster a create passes in silence, and so does the update that sets \`delete-for-move\`. That
  is how \`clusterctl move\` and restores carry old objects over.
- A rule reports at most 100 errors and 100 warnings on one object.
- In a file, a value that is still a \`\${VARIABLE}\` is not checked.
- "Stops sync" means that the agent writes nothing for an object with that error, whatever the policy says.`;

function section(rule) {
  const stops = rule.unsafe ? ' Stops sync.' : '';
  return [
    `### ${rule.id}`,
    `${rule.summary} ${rule.reason}`,
    `Fix: ${fixSentence(rule)}`,
    `Runs on ${TRIGGER_NAMES[rule.when]}: ${kindsText(rule)}.${stops}`,
  ].join('\n\n');
}

function rulesPage() {
  const row = (rule) => `| [${rule.id}](#${rule.id}) | ${modeOf(rule, DEFAULT_POLICY)} | ${rule.summary} |`;
  const families = [...byFamily(RULES)].flatMap(([name, rules]) => [
    `## ${name}`,
    ['| Rule | Default | Fault |', '|---|---|---|', ...rules.map(row)].join('\n'),
    ...rules.map(section),
  ]);
  return [INTRODUCTION, ...families].join('\n\n');
}

const GENERATED = {
  'docs/reference/rules.md': rulesPage(),
  'schemas/policy.schema.json': JSON.stringify(POLICY_SCHEMA, null, 2),
  'charts/lbwarden/values.schema.json': chartSchemaText(),
};

for (const [name, text] of Object.entries(GENERATED)) {
  const path = resolve(import.meta.dirname, '..', name);
  if (existsSync(path) && readFileSync(path, 'utf8') === `${text}\n`) continue;
  if (process.argv.includes('--check')) {
    console.error(`${name} is out of date: run make docs`);
    process.exitCode = 1;
  } else {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `${text}\n`);
  }
}
