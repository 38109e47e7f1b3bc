// JSON Patch (RFC 6902) over traced values. A library would return the result without the origin of its parts.
import { isFields, text } from '../model/json.ts';
import { itemsOf, nearestPart, part, replaceValue, UNKNOWN, update, withItems, type Traced } from './traced.ts';

/** More than any object that the API server stores. It keeps repeated copies from doubling an object without end. */
const MAX_COPY_LENGTH = 1024 * 1024;

/** The steps of a JSON Pointer. */
export function pointerSteps(pointer: unknown): string[] {
  const steps = (text(pointer) ?? '').split('/').slice(1);
  return steps.map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

/**
 * Applies `add`, `replace` or `remove`. It returns undefined if the path does not exist. An edit inside an unknown
 * value changes nothing. As in the Go library that kustomize uses, `replace` may create the last key of its path.
 */
export function editAt(target: Traced, op: string, path: readonly string[], value: Traced): Traced | undefined {
  const [above, key] = [path.slice(0, -1), path.at(-1)];
  if (key === undefined) return undefined;
  const parent = nearestPart(target, above);
  if (typeof parent.value === 'string' && parent.value.startsWith('${')) return target;
  if (!parent.exact) return undefined;
  const exists = part(parent, key).value !== undefined;
  if (op === 'remove') return exists ? update(target, path, (old) => replaceValue(old, undefined)) : undefined;
  if (isFields(parent.value) || (op === 'replace' && exists)) return update(target, path, () => value);
  if (op !== 'add' || !Array.isArray(parent.value)) return undefined;
  const index = key === '-' ? parent.value.length : Number(key);
  if (!Number.isInteger(index) || index < 0 || index > parent.value.length) return undefined;
  return update(target, above, (list) => withItems(list, itemsOf(list).toSpliced(index, 0, value)));
}

/** Applies one operation as it is written in a patch. It returns undefined if that fails. */
export function applyOperation(target: Traced, operation: Traced): Traced | undefined {
  const op = text(part(operation, 'op').value) ?? '';
  const path = pointerSteps(part(operation, 'path').value);
  if (op === 'test') return target;
  if (['add', 'replace', 'remove'].includes(op)) return editAt(target, op, path, part(operation, 'value'));
  const from = pointerSteps(part(operation, 'from').value);
  const moved = part(target, ...from);
  if (moved.value === undefined) return undefined;
  if (op === 'copy') {
    const isHuge = JSON.stringify(moved.value).length > MAX_COPY_LENGTH;
    return editAt(target, 'add', path, isHuge ? replaceValue(operation, UNKNOWN) : moved);
  }
  const without = op === 'move' ? editAt(target, 'remove', from, moved) : undefined;
  return without && editAt(without, 'add', path, moved);
}
