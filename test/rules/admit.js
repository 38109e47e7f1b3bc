// Plays a case as the API server would: mutation, then validation, with the stored objects as context.
import jsonPatch from 'fast-json-patch';
import { Inventory } from '../../src/model/inventory.ts';
import { evaluate, readFor } from '../../src/rules/evaluate.ts';
import { mutate } from '../../src/rules/mutate.ts';
import { DEFAULT_POLICY } from '../../src/rules/policy.ts';

const NOW = Date.parse('2027-01-15T12:00:00Z');

export const placed = (object) => object && { ...object, metadata: { namespace: 'shop', ...object.metadata } };

export function contextOf(objects = [], settings = {}) {
  const context = { inventory: new Inventory(), purpose: 'admission', providerIdFormat: 'v2', now: NOW, ...settings };
  for (const object of objects) {
    const resource = readFor(placed(object), context);
    if (resource) context.inventory.put(resource);
  }
  return context;
}

export function verdictOf(findings) {
  const counted = findings.filter(({ skipped }) => !skipped);
  if (counted.some(({ severity }) => severity === 'error')) return 'deny';
  return counted.length > 0 ? 'warn' : 'allow';
}

/** With no `object` it is a delete. `audit` evaluates `object` as stored; `unmutated` skips the mutating webhook. */
export function admit({ given = [], old, object, audit, unmutated, settings, policy = DEFAULT_POLICY }) {
  const context = contextOf([...given, audit ? object : old], { ...(audit && { purpose: 'audit' }), ...settings });
  const mutates = object && !audit && !unmutated;
  const { patch, findings } = mutates
    ? mutate(placed(object), placed(old), context, policy)
    : { patch: [], findings: [] };
  const stored =
    patch.length > 0 ? jsonPatch.applyPatch(placed(object), patch, true, false).newDocument : placed(object);
  findings.push(...evaluate(stored, placed(old), context, policy));
  return { verdict: verdictOf(findings), findings, stored, patch };
}
