import type { Operation } from 'fast-json-patch';
import type { KubeObject, ObjectKey } from '../model/object.ts';
import type { Context, Finding } from './finding.ts';
import type { Policy } from './policy.ts';

export interface Mutation {
  patch: Operation[];
  findings: Finding[];
  restsOn?: ObjectKey[];
}

export function mutate(
  _object: KubeObject,
  _old: KubeObject | undefined,
  _context: Context,
  _policy: Policy,
): Mutation {
  return { patch: [], findings: [] };
}
