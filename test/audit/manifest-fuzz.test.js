import fc from 'fast-check';
import { dump } from 'js-yaml';
import t from 'tap';
import { entriesIn } from '../../src/audit/manifest/documents.ts';
import { ManifestError } from '../../src/audit/manifest/limits.ts';
import { Locator } from '../../src/audit/manifest/locate.ts';
import { SourceText } from '../../src/audit/manifest/source-text.ts';
import { deepStrictEqual, ok } from 'node:assert';

t.setTimeout(600_000);
const settings = { seed: Number(process.env.FUZZ_SEED ?? 7), numRuns: Number(process.env.FUZZ_RUNS ?? 2000) };

const TOKENS = [
  ...['a', 'b', 'port', 'x.io/y', 'yes', 'n', '~', '12', '-3', '017', '1:30', '${V}', 'é', '__proto__', 'items'],
  ...[':', ': ', ' ', '  ', '\t', '\n', '\n  ', '\n    ', '- ', '-', '? ', ' #c', '#', '"', "'", '\\', ','],
  ...['{', '}', '[', ']', '{}', '[]', '|', '>-', '|+', '&r ', '*r', '<<: ', '!t ', '---', '...', '%', '\u2028'],
];
const token = fc.constantFrom(...TOKENS);
const text = fc.array(token, { maxLength: 3 }).map((tokens) => tokens.join(''));
const word = fc.oneof({ weight: 4, arbitrary: fc.constantFrom('a', 'b', 'c', 'd e', 'x.io/y') }, text);
const { mapping } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 4 }, word, fc.integer(), fc.boolean(), fc.constant(null), tie('list'), tie('mapping')),
  list: fc.array(tie('value'), { maxLength: 3 }),
  mapping: fc.dictionary(word, tie('value'), { maxKeys: 4, noNullPrototype: true }),
}));
const style = fc.record({
  indent: fc.constantFrom(2, 4),
  seqNoIndent: fc.boolean(),
  flowLevel: fc.constantFrom(-1, -1, 2, 3),
  lineWidth: fc.constantFrom(-1, 20),
  quoteStyle: fc.constantFrom('single', 'double'),
});
const edits = fc.array(fc.tuple(fc.nat(), fc.nat(3), token), { maxLength: 3 });
const damage = (source, changes) =>
  changes.reduce((result, [position, cut, insert]) => {
    const at = position % (result.length + 1);
    return result.slice(0, at) + insert + result.slice(at + cut);
  }, source);
const objects = fc.array(
  mapping.map((spec) => ({ kind: 'Thing', spec })),
  { minLength: 1, maxLength: 3 },
);
const layouts = (items, options) => [
  items.map((item) => dump(item, options)).join('---\n'),
  dump({ apiVersion: 'v1', items, kind: 'List' }, options),
  items.map((item) => JSON.stringify(item)).join('\n'),
  JSON.stringify({ apiVersion: 'v1', items, kind: 'List' }, null, options.indent),
];
const holds = (t, ...property) => t.doesNotThrow(() => fc.assert(fc.property(...property), settings));

t.test('objects come back unchanged from every layout', async (t) => {
  holds(t, objects, style, (items, options) => {
    for (const source of layouts(items, options)) {
      deepStrictEqual(
        Array.from(entriesIn(source), (entry) => entry.value ?? entry.message),
        items,
      );
    }
  });
});

t.test('damaged text gives objects, or faults at a place in the file, and never a crash', async (t) => {
  holds(t, objects, style, edits, (items, options, changes) => {
    for (const layout of layouts(items, options)) {
      const source = new SourceText('fuzz', Buffer.from(damage(layout, changes)));
      const lines = source.text.split('\n');
      for (const entry of entriesIn(source.text)) {
        const { line, column } =
          entry instanceof ManifestError
            ? source.position(entry.offset)
            : new Locator().position({ source, place: entry.place }, 'spec.a[0]');
        ok(column >= 1 && column <= lines[line - 1].length + 1);
      }
    }
  });
});
