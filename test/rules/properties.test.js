import fc from 'fast-check';
import jsonPatch from 'fast-json-patch';
import t from 'tap';
import { read } from '../../src/model/read.ts';
import { evaluate, unsafeToSync } from '../../src/rules/evaluate.ts';
import { findingText } from '../../src/rules/finding.ts';
import { mutate } from '../../src/rules/mutate.ts';
import { DEFAULT_POLICY } from '../../src/rules/policy.ts';
import { admit, contextOf, placed } from './admit.js';
import { ALL_CASES } from './all-cases.js';
import { controlPlane, flat, lb, network, published, union } from './objects.js';

const SEED = 20270115;
const check = (t, numRuns, ...property) =>
  t.doesNotThrow(() => fc.assert(fc.property(...property), { seed: SEED, numRuns }));
const CASES = ALL_CASES.filter(({ object }) => object);
const said = (request) => admit(request).findings.map(findingText);

/** The path of every value below the top, as lists of keys. */
function pathsIn(value, path = []) {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, item]) => [[...path, key], ...pathsIn(item, [...path, key])]);
}
const valueAt = (object, path) => path.reduce((at, key) => at[key], object);

function replaced(object, path, value) {
  const copy = structuredClone(object);
  valueAt(copy, path.slice(0, -1))[path.at(-1)] = value;
  return copy;
}

t.test('an update that changes nothing, or only a label, passes in silence', async (t) => {
  for (const { name, given, object, settings } of CASES) {
    const labelled = { ...object, metadata: { ...object.metadata, labels: { ...object.metadata.labels, team: 'a' } } };
    const { findings, patch } = admit({ given, settings, old: object, object: labelled });
    t.same([...findings, ...patch], [], name);
  }
});

t.test('reordering lists raises nothing new', async (t) => {
  const reorder = (value, random) => {
    if (Array.isArray(value))
      return value
        .map((item) => [random(), reorder(item, random)])
        .sort(([a], [b]) => a - b)
        .map(([, item]) => item);
    if (typeof value !== 'object' || value === null) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, reorder(item, random)]));
  };
  // Of two entries for one service the first counts, so there the order is no detail.
  const cases = CASES.filter(({ rules }) => !rules?.includes('publishing-entry-duplicate'));
  check(t, 4000, fc.constantFrom(...cases), fc.infiniteStream(fc.noBias(fc.nat())), ({ given, object }, numbers) => {
    const texts = said({ given, old: object, object: reorder(object, () => numbers.next().value) });
    if (texts.length > 0) throw new Error(texts.join('\n'));
  });
});

t.test('in a file, a placeholder in place of any value raises nothing', async (t) => {
  const raised = [];
  for (const it of CASES.filter(
    ({ expect, object }) => expect === 'allow' && !object.status && pathsIn(object).length < 150,
  )) {
    // A case that passes only because of a pause or a missing status does not have to pass in a file.
    if (
      said({
        ...it,
        given: it.given?.filter(({ spec }) => !spec.paused),
        settings: { ...it.settings, now: Infinity, offline: true },
      }).length > 0
    )
      continue;
    for (const path of pathsIn(it.object).filter(([top]) => top === 'spec' || top === 'metadata')) {
      if (typeof valueAt(it.object, path) === 'object' || path[1] === 'namespace') continue;
      const object = replaced(it.object, path, '${VARIABLE}');
      const isStored = pathsIn(it.old).some((stored) => stored.join() === path.join());
      const old = isStored ? replaced(it.old, path, '${VARIABLE}') : it.old;
      const texts = said({ ...it, old, object, settings: { ...it.settings, offline: true } });
      if (texts.length > 0) raised.push(`${it.name}: ${path.join('.')}: ${texts[0]}`);
    }
  }
  t.same(raised, []);
});

t.test('a placeholder hides no other fault, and is itself a fault in a cluster', async (t) => {
  const object = union([lb('${NAME}-api', [{ port: 22, selector: { matchLabels: { role: '${ROLE}', '!': 'a' } } }])]);
  t.match(said({ object, settings: { offline: true } }), { length: 1, 0: /matchLabels\[!\]/ });
  t.match(said({ object }), [/matchLabels\[role\]/, /matchLabels\[!\]/, /name-invalid/]);
});

const optional = (...values) => fc.constantFrom(undefined, ...values);
const json = (value) => JSON.parse(JSON.stringify(value));

function assertSettles({ given, old, object }) {
  const { stored } = admit({ given, old, object });
  const again = admit({ given, old, object: stored });
  if (again.patch.length > 0) throw new Error(`a second pass patches ${JSON.stringify(again.patch)}`);
  return { stored, rules: again.findings.map(({ rule }) => rule) };
}

t.test('the protocol default applies, settles, and causes no collision', async (t) => {
  const listener = fc.record({
    port: fc.constantFrom(22, 80, 443),
    protocol: optional('tcp'),
    selector: optional({ matchLabels: { a: 'b' } }, { matchLabels: { a: 'c' } }),
  });
  const listeners = fc.uniqueArray(listener, { selector: ({ port }) => port });
  const entries = fc.array(listeners, { maxLength: 3 }).map((all) => all.map((it, index) => lb(`lb-${index}`, it)));
  check(t, 3000, fc.constantFrom(flat, union, network), fc.option(entries), entries, (make, before, after) => {
    const request = json({ old: before ? make(before) : undefined, object: make(after) });
    const { stored } = assertSettles(request);
    const collisions = (object) =>
      said({ object, unmutated: true }).filter((text) => text.startsWith('[selector-collision]'));
    return collisions(stored).length <= collisions(request.object).length;
  });
});

t.test('the node port patch applies, settles, and keeps the number', async (t) => {
  const port = fc.record({
    name: optional('a', 'b'),
    port: fc.constantFrom(2040, 6443, 80),
    nodePort: optional(30001, 30002, 30003),
  });
  const ports = fc.uniqueArray(port, {
    minLength: 1,
    maxLength: 3,
    comparator: (a, b) => a.name === b.name || a.port === b.port || (a.nodePort ?? 0) === (b.nodePort ?? 1),
  });
  const stored = ports.map((all) => all.map((it, index) => ({ ...it, nodePort: 30001 + index })));
  check(t, 5000, stored, optional('ClusterIP', 'NodePort', 'LoadBalancer'), ports, (before, type, after) => {
    const request = json({
      given: [controlPlane()],
      old: published('NodePort', before),
      object: published(type, after),
    });
    const { stored, rules } = assertSettles(request);
    const numbers = stored.spec.ports.flatMap(({ nodePort }) => nodePort ?? []);
    if (new Set(numbers).size < numbers.length || rules.includes('node-port-kept')) return false;
    // An older operator's write must always go through with its port intact.
    const isOperators = before.length === 1 && after.length === 1 && (type ?? 'ClusterIP') === 'ClusterIP';
    return !isOperators || (rules.length === 0 && numbers[0] === 30001);
  });
});

t.test('a malformed object gets a verdict, never a crash', async (t) => {
  const junk = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom(null, [null], [[]], '', -1, 1.5, '\n\u001b[2J', '__proto__', 'constructor'),
  );
  check(t, 8000, fc.constantFrom(...CASES), fc.nat(), junk, fc.boolean(), (it, pick, value, offline) => {
    const paths = pathsIn(it.object);
    const broken = replaced(placed(it.object), paths[pick % paths.length], value);
    const good = placed(it.old ?? it.object);
    const context = contextOf([...(it.given ?? []), broken], { offline });
    const findings = [
      [broken, good],
      [good, broken],
      [broken, undefined],
      [undefined, broken],
    ].flatMap(([object, old]) => {
      if (object) jsonPatch.applyPatch(object, mutate(object, old, context, DEFAULT_POLICY).patch, true, false);
      return evaluate(object, old, context, DEFAULT_POLICY);
    });
    findings.push(...evaluate(broken, undefined, { ...context, purpose: 'audit' }, DEFAULT_POLICY));
    if (read(broken)) findings.push(...unsafeToSync(read(broken), context));
    return findings.every((finding) => !/\p{Cc}/u.test(findingText(finding)));
  });
});
