// Replays the admission reviews of writes that the IBM provider, Cluster API and `clusterctl move` really made.
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import t from 'tap';
import { findingText } from '../../src/rules/finding.ts';
import { NO_UPSTREAM, upstream } from '../support/upstream.js';
import { admit } from './admit.js';

const file = upstream('upstream/recorded/admission-reviews.jsonl.gz');

t.test("the real controllers' writes are never denied", { skip: !file && NO_UPSTREAM }, async (t) => {
  const lines = gunzipSync(readFileSync(file)).toString().trim().split('\n');
  const requests = lines.map((line) => JSON.parse(line).request).filter(({ subResource }) => !subResource);
  t.ok(requests.length > 500, `${requests.length} reviews`);

  const stored = new Map();
  const denied = { alone: [], 'with the earlier objects': [] };
  for (const { kind, namespace, name, object, oldObject } of requests) {
    const key = `${kind.kind}/${namespace}/${name}`;
    const request = { object: object ?? undefined, old: oldObject ?? undefined };
    const neighbours = [...stored.values()].filter(({ metadata }) => metadata.namespace === namespace);
    for (const [way, given] of Object.entries({ alone: [], 'with the earlier objects': neighbours })) {
      const errors = admit({ ...request, given }).findings.filter(({ severity }) => severity === 'error');
      denied[way].push(...errors.map((finding) => `${key}: ${findingText(finding)}`));
    }
    if (object) stored.set(key, object);
    else stored.delete(key);
  }
  for (const [way, texts] of Object.entries(denied)) t.same(texts, [], way);
});
