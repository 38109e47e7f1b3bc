import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadAll } from 'js-yaml';
import t from 'tap';
import { read } from '../../src/model/read.ts';
import { findingText } from '../../src/rules/finding.ts';
import { NO_UPSTREAM, upstream } from '../support/upstream.js';
import { admit } from './admit.js';

const folder = upstream('upstream/templates');
const VALUES = { CLUSTER_NAME: 'demo', NAMESPACE: 'default', IBMVPC_REGION: 'us-south', AWS_REGION: 'eu-west-1' };

/** As clusterctl does it: the given value, else the default, else here a stand-in. */
const filledIn = (text) =>
  text.replace(
    /\$\{(\w+)(?::?[=-]([^}]*))?\}/g,
    (_, name, fallback) => VALUES[name] ?? fallback ?? (name.endsWith('COUNT') ? '1' : 'value'),
  );

t.test("the providers' own templates pass in silence", { skip: !folder && NO_UPSTREAM }, async (t) => {
  const files = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('.yaml'));
  t.ok(files.length > 10);
  for (const file of files) {
    const text = readFileSync(join(folder, file), 'utf8');
    for (const [form, yaml, offline] of [
      ['with placeholders', text, true],
      ['filled in', filledIn(text), false],
    ]) {
      const given = loadAll(yaml).filter((object) => object && read(object));
      const findings = [true, false].flatMap((audit) =>
        given.flatMap((object) => admit({ given, object, audit, settings: { offline } }).findings),
      );
      t.same([given.length > 0, ...findings.map(findingText)], [true], `${file} ${form}`);
    }
  }
});
