import fc from 'fast-check';
import jsonPatch from 'fast-json-patch';
import t from 'tap';
import { KINDS } from '../../src/model/kinds.ts';
import { DEFAULT_POLICY } from '../../src/rules/policy.ts';
import { systemClock } from '../../src/runtime/clock.ts';
import { createDecider } from '../../src/webhook/decide.ts';
import { nestsDeeperThan } from '../../src/webhook/nesting.ts';
import { replyTo } from '../../src/webhook/reply.ts';
import { RefusedReview, MAX_DEPTH, readReview } from '../../src/webhook/review.ts';
import { apiService, brokenListener, hostedControlPlane, powerVsCluster, reviewOf } from './samples.js';

const RUNS = { seed: 20260101, numRuns: 3000 };
const decide = createDecider({ clock: systemClock, policy: () => DEFAULT_POLICY, providerIdFormat: 'v2' });
const SAMPLES = [
  reviewOf(powerVsCluster('a', [{ port: 22 }, brokenListener(23)])),
  reviewOf(powerVsCluster('a', [{ port: 22 }, { port: 80 }]), powerVsCluster('a')),
  reviewOf(hostedControlPlane('n', 'NodePort'), hostedControlPlane('n')),
  reviewOf(apiService('n', 'ClusterIP'), apiService('n', 'NodePort', 30000)),
  reviewOf(undefined, apiService('n', 'NodePort', 30000)),
];

/** Either the body is refused as malformed, or both webhooks answer it in a way that the API server accepts. */
function outcomeOf(body) {
  for (const webhook of ['validate', 'mutate']) {
    let review;
    try {
      review = readReview(body);
    } catch (error) {
      if (error instanceof RefusedReview) return 'refused';
      throw error;
    }
    const decision = decide(webhook, review);
    const { response } = JSON.parse(replyTo(review.uid, decision));
    if (response.warnings?.some((line) => /\p{Cc}/u.test(line))) throw new Error('a control character in a warning');
    if (response.patch) jsonPatch.applyPatch(JSON.parse(body).request.object, decision.patch, true);
  }
  return 'answered';
}

function check(t, bodies) {
  const seen = new Set();
  fc.assert(
    fc.property(bodies, (body) => void seen.add(outcomeOf(body))),
    RUNS,
  );
  t.same([...seen].sort(), ['answered', 'refused']);
}

const slotsOf = (value) =>
  typeof value === 'object' && value ? Object.keys(value).flatMap((key) => [[value, key], ...slotsOf(value[key])]) : [];

t.test('any value in any place of a review', async (t) => {
  const value = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom(undefined, '__proto__', ...Object.keys(KINDS)));
  const edits = fc.array(fc.tuple(fc.nat(), value), { minLength: 1, maxLength: 4 });
  const bodies = fc.tuple(fc.constantFrom(...SAMPLES), edits).map(([sample, changes]) => {
    const review = structuredClone(sample);
    const slots = slotsOf(review);
    for (const [at, replacement] of changes) {
      const [parent, key] = slots[at % slots.length];
      parent[key] = replacement;
    }
    return JSON.stringify(review);
  });
  check(t, bodies);
});

t.test('any damage to its text', async (t) => {
  const splice = fc.tuple(fc.constantFrom(...SAMPLES), fc.nat(2000), fc.nat(5), fc.string({ unit: 'binary' }));
  const bodies = splice.map(([sample, at, cut, insert]) => {
    const body = JSON.stringify(sample);
    return body.slice(0, at) + insert + body.slice(at + cut);
  });
  check(t, bodies);
});

t.test('the depth of the text is that of the value, whatever its strings hold', async (t) => {
  const depthOf = (value) =>
    typeof value === 'object' && value ? 1 + Math.max(0, ...Object.values(value).map(depthOf)) : 0;
  const stringUnit = fc.constantFrom(...'[]{}"\\a');
  const agrees = fc.property(fc.jsonValue({ stringUnit, depthSize: 'large' }), fc.nat(5), (value, limit) => {
    return nestsDeeperThan(limit, JSON.stringify(value)) === depthOf(value) > limit;
  });
  t.doesNotThrow(() => fc.assert(agrees, RUNS));
});

t.test('the nesting limit is exact', async (t) => {
  // The review, its request, the object and its spec make four levels.
  const nested = (depth) =>
    JSON.stringify(SAMPLES[0]).replace('"spec":{', `"spec":{"x":${'['.repeat(depth - 4)}${']'.repeat(depth - 4)},`);
  t.same([outcomeOf(nested(MAX_DEPTH)), outcomeOf(nested(MAX_DEPTH + 1))], ['answered', 'refused']);
});
