// Chooses the objects that a patch or a replacement applies to.
import { fields, scalarText, text, textMap, type Fields } from '../../model/json.ts';
import { matches, parseSelector } from '../../model/selector.ts';
import type { Traced } from '../traced.ts';

export interface ObjectId {
  kind: string;
  /** '' if the object names none. */
  namespace: string;
  name: string;
}

/** An object in a build. */
export interface Item {
  traced: Traced;
  /** Its ids from the first to the current one. An overlay may use a name from before a prefix was added. */
  ids: readonly [ObjectId, ...ObjectId[]];
}

export function idOf({ value }: Traced): ObjectId {
  const { kind, metadata } = fields(value);
  const { namespace, name } = fields(metadata);
  return { kind: scalarText(kind), namespace: scalarText(namespace), name: scalarText(name) };
}

export const itemOf = (traced: Traced): Item => ({ traced, ids: [idOf(traced)] });

/** The item after an edit, which may have renamed it. */
export function edited({ ids }: Item, traced: Traced): Item {
  const [id, last] = [idOf(traced), ids.at(-1)];
  return { traced, ids: id.name === last?.name && id.namespace === last.namespace ? ids : [...ids, id] };
}

/** The test for a strategic merge patch that has no `target`, and so names its object itself. */
export function namedBy(patch: Traced): (item: Item) => boolean {
  const { kind, name, namespace } = idOf(patch);
  const isIn = (other: string): boolean => (other || 'default') === (namespace || 'default');
  return ({ ids }) => ids.some((id) => id.kind === kind && id.name === name && isIn(id.namespace));
}

/** The test for a `target`, `select` or `source`. Its group, version, kind, name and namespace are regular expressions. */
export function selectedBy(selector: Fields): (item: Item) => boolean {
  const [isGroup, isVersion] = [patternTest(selector.group), patternTest(selector.version)];
  const [isKind, isName] = [patternTest(selector.kind), patternTest(selector.name)];
  const isNamespace = patternTest(selector.namespace);
  const [hasLabels, hasAnnotations] = [labelTest(selector.labelSelector), labelTest(selector.annotationSelector)];
  return ({ traced, ids }) => {
    if (!isKind(ids[0].kind) || !ids.some(({ name }) => isName(name))) return false;
    if (!ids.some(({ namespace }) => isNamespace(namespace || 'default'))) return false;
    const { apiVersion, metadata } = fields(traced.value);
    const [version = '', group = ''] = scalarText(apiVersion).split('/').reverse();
    const { labels, annotations } = fields(metadata);
    return isGroup(group) && isVersion(version) && hasLabels(labels) && hasAnnotations(annotations);
  };
}

function patternTest(value: unknown): (candidate: string) => boolean {
  const pattern = text(value);
  if (pattern === undefined) return () => true;
  try {
    const expression = new RegExp(`^(?:${pattern})$`);
    return (candidate) => candidate === pattern || expression.test(candidate);
  } catch {
    // Kustomize refuses such a pattern, so it selects nothing.
    return () => false;
  }
}

const REQUIREMENT = /(!?)\s*([^\s,!=()]+)\s*(?:(!=|==?)\s*([^\s,]*)|\b(in|notin)\s*\(([^)]*)\))?/g;

/** Reads a selector in kubectl's syntax, such as `tier=edge,zone in (a, b),!legacy`. */
function labelTest(value: unknown): (labels: unknown) => boolean {
  const matchExpressions = Array.from(scalarText(value).matchAll(REQUIREMENT), (match) => {
    const [, not, key, sign, single, word, list] = match;
    const values = (single ?? list)?.split(',').map((it) => it.trim());
    if (!values) return { key, operator: not ? 'DoesNotExist' : 'Exists' };
    return { key, operator: sign === '!=' || word === 'notin' ? 'NotIn' : 'In', values };
  });
  const selector = parseSelector({ matchExpressions });
  return (labels) => !selector || matches(selector, textMap(labels));
}
