// The fields of a kustomization that change names, labels and single values.
import { each, fields, scalarText, text, type Fields } from '../../model/json.ts';
import { plainScalar } from '../manifest/scalar.ts';
import {
  entriesOf,
  itemsOf,
  part,
  replaceValue,
  UNKNOWN,
  update,
  withEntries,
  withItems,
  type Traced,
} from '../traced.ts';
import { edited, idOf, selectedBy, type Item } from './select.ts';

type Edit = (old: Traced) => Traced;

/** The paths that a field path stands for. `expand` turns one step into the keys that it means at that place. */
function pathsOf(traced: Traced, steps: string[], expand: (at: Traced, step: string) => string[][]): string[][] {
  return steps.reduce<string[][]>(
    (paths, step) => paths.flatMap((path) => expand(part(traced, ...path), step).map((keys) => [...path, ...keys])),
    [[]],
  );
}

function editPaths(item: Item, paths: string[][], create: boolean, edit: Edit): Item {
  const present = paths.filter((path) => create || part(item.traced, ...path).value !== undefined);
  return edited(
    item,
    present.reduce((traced, path) => update(traced, path, edit), item.traced),
  );
}

/** Edits the fields that kustomize field specs name. Their paths have slashes, and pass through every item of a list. */
function editFieldSpecs(item: Item, specs: readonly Fields[], edit: Edit): Item {
  return specs.reduce((result, spec) => {
    if (!selectedBy(spec)(result)) return result;
    const steps = scalarText(spec.path).split(/(?<!\\)\//);
    const paths = pathsOf(result.traced, steps, (at, step) => {
      const key = step.replaceAll('\\/', '/').replace(/\[\]$/, '');
      return Array.isArray(at.value) ? at.value.map((_, index) => [String(index), key]) : [[key]];
    });
    return editPaths(result, paths, spec.create === true, edit);
  }, item);
}

/** `configurations` are the files that tell kustomize which fields of a custom kind hold names. */
export function rename(items: Item[], kustomization: Traced, configurations: readonly Fields[]): Item[] {
  const { namespace, namePrefix, nameSuffix } = fields(kustomization.value);
  if (!namespace && !namePrefix && !nameSuffix) return items;
  const renamed = (old: Traced): Traced =>
    replaceValue(old, scalarText(namePrefix) + scalarText(old.value) + scalarText(nameSuffix));
  const references = configurations.flatMap(({ nameReference }) =>
    each(nameReference, ({ kind, fieldSpecs }) => {
      const names = new Set(items.filter(({ ids }) => ids[0].kind === kind).map(({ traced }) => idOf(traced).name));
      const edit: Edit = (old) => (names.has(scalarText(old.value)) ? renamed(old) : old);
      return { specs: each(fieldSpecs, fields), edit };
    }),
  );
  return items.map((item) => {
    let result = editPaths(item, [['metadata', 'name']], false, renamed);
    if (namespace)
      result = editPaths(result, [['metadata', 'namespace']], true, () => part(kustomization, 'namespace'));
    return references.reduce((it, { specs, edit }) => editFieldSpecs(it, specs, edit), result);
  });
}

const LABELS = { path: 'metadata/labels', create: true };
const ANNOTATIONS = { path: 'metadata/annotations', create: true };
const SERVICE_SELECTOR = { kind: 'Service', path: 'spec/selector', create: true };

export function addMetadata(items: Item[], kustomization: Traced, configurations: readonly Fields[]): Item[] {
  const configured = (key: string): Fields[] => configurations.flatMap((it) => each(it[key], fields));
  const withSelectors = [LABELS, SERVICE_SELECTOR, ...configured('commonLabels')];
  const additions = itemsOf(part(kustomization, 'labels')).map((entry) => {
    const { includeSelectors, includeTemplates, fields: own } = fields(entry.value);
    const usual = includeSelectors
      ? withSelectors
      : [LABELS, ...(includeTemplates ? configured('templateLabels') : [])];
    return { pairs: part(entry, 'pairs'), specs: [...usual, ...each(own, fields)] };
  });
  additions.push(
    { pairs: part(kustomization, 'commonLabels'), specs: withSelectors },
    { pairs: part(kustomization, 'commonAnnotations'), specs: [ANNOTATIONS, ...configured('commonAnnotations')] },
  );
  return additions.reduce((result, { pairs, specs }) => {
    const added = entriesOf(pairs);
    if (added.size === 0) return result;
    const edit: Edit = (old) => withEntries(old, new Map([...entriesOf(old), ...added]));
    return result.map((item) => editFieldSpecs(item, specs, edit));
  }, items);
}

/** A replacement's path has dots, and its steps may be `0`, `*`, `[name=api]` or `[a.key/with-dots]`. */
function replacementPaths(traced: Traced, fieldPath: unknown): string[][] {
  const steps = scalarText(fieldPath).match(/\[[^\]]*\]|(?:\\\.|[^.])+/g) ?? [];
  return pathsOf(traced, steps, (at, step) => {
    const key = step.replace(/^\[(.*)\]$/, '$1').replaceAll('\\.', '.');
    if (!Array.isArray(at.value) || /^\d+$/.test(key)) return [[key]];
    const [name = '', wanted] = key.split('=');
    const isWanted = (value: unknown): boolean =>
      key === '*' || scalarText(name ? fields(value)[name] : value) === wanted;
    return at.value.flatMap((value, index) => (isWanted(value) ? [[String(index)]] : []));
  });
}

function sourceValue(items: Item[], replacement: Traced): Traced {
  const source = fields(part(replacement, 'source').value);
  const literal = part(replacement, 'sourceValue');
  if (literal.value !== undefined) return literal;
  const found = items.find(selectedBy(source))?.traced;
  const [path] = found ? replacementPaths(found, source.fieldPath ?? 'metadata.name') : [];
  const value = found && path && part(found, ...path);
  if (value?.value === undefined) return replaceValue(replacement, UNKNOWN);
  const { delimiter, index = 0 } = fields(source.options);
  if (!text(delimiter) || value.value === UNKNOWN) return value;
  return replaceValue(value, scalarText(value.value).split(scalarText(delimiter))[Number(index)] ?? UNKNOWN);
}

/** The text replaces one segment where the options give a delimiter. A number or boolean keeps its type. */
function replaced(old: Traced, value: Traced, { delimiter, index = 0 }: Fields): Traced {
  if (typeof value.value === 'object' || value.value === UNKNOWN) return value;
  const written = scalarText(value.value);
  if (text(delimiter)) {
    const segments = scalarText(old.value).split(scalarText(delimiter));
    segments.splice(Math.max(Number(index), 0), Number(index) < 0 ? 0 : 1, written);
    return replaceValue(value, segments.join(scalarText(delimiter)));
  }
  return replaceValue(value, typeof old.value === 'string' ? written : plainScalar(written));
}

/** `onUnknown` is called if a target gets its value from an object that the audit does not keep, such as a Secret. */
export function applyReplacement(items: Item[], replacement: Traced, onUnknown: () => void): Item[] {
  const value = sourceValue(items, replacement);
  return each(part(replacement, 'targets').value, fields).reduce((result, target) => {
    const [isSelected, rejections] = [selectedBy(fields(target.select)), each(target.reject, selectedBy)];
    const options = fields(target.options);
    const fieldPaths = Array.isArray(target.fieldPaths) ? target.fieldPaths : ['metadata.name'];
    return result.map((item) => {
      if (!isSelected(item) || rejections.some((rejects) => rejects(item))) return item;
      if (value.value === UNKNOWN) onUnknown();
      const paths = fieldPaths.flatMap((fieldPath) => replacementPaths(item.traced, fieldPath));
      return editPaths(item, paths, options.create === true, (old) => replaced(old, value, options));
    });
  }, items);
}

/** Kustomize fills in `$(NAME)` for each of its `vars`. This turns them into `${NAME}` placeholders. */
export function varsAsPlaceholders(traced: Traced, names: ReadonlySet<string>): Traced {
  const { value } = traced;
  if (!JSON.stringify(value).includes('$(')) return traced;
  if (typeof value === 'string') {
    const placeholder = (whole: string, name: string): string => (names.has(name) ? `\${${name}}` : whole);
    return replaceValue(traced, value.replace(/\$\((\w+)\)/g, placeholder));
  }
  const convert = (it: Traced): Traced => varsAsPlaceholders(it, names);
  if (Array.isArray(value)) return withItems(traced, itemsOf(traced).map(convert));
  return withEntries(
    traced,
    [...entriesOf(traced)].map(([key, it]) => [key, convert(it)]),
  );
}
