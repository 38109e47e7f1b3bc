import type { KubeObject } from '../model/object.ts';
import type { Resource } from '../model/read.ts';
import type { Context, Finding } from './finding.ts';
import type { Policy } from './policy.ts';

export { findingText, type Context, type Finding } from './finding.ts';

export function evaluate(
  _object: KubeObject | undefined,
  _old: KubeObject | undefined,
  _context: Context,
  _policy: Policy,
): Finding[] {
  return [];
}
export function evaluateResource(
  _resource: Resource | undefined,
  _old: Resource | undefined,
  _context: Context,
  _policy: Policy,
): Finding[] {
  return [];
}
export function unsafeToSync(_resource: Resource, _context: Context): Finding[] {
  return [];
}
