import { fields, isFields, scalarText, type Fields } from '../../model/json.ts';
import { applyOperation } from '../json-patch.ts';
import { entriesIn } from '../manifest/documents.ts';
import { ManifestError } from '../manifest/limits.ts';
import type { Locator } from '../manifest/locate.ts';
import { part, replaceValue, update, type Traced } from '../traced.ts';
import { edited, namedBy, selectedBy, type Item } from './select.ts';
import { strategicMerge } from './strategic-merge.ts';

export interface Patch {
  /** The operations of a JSON patch, or the objects of a strategic merge patch. */
  documents: Traced[];
  target: unknown;
  options: Fields;
}

export interface PatchResult {
  items: Item[];
  /** The JSON patch operations whose path does not exist. */
  failed: Traced[];
  /** The strategic merge patches that found no object. */
  unmatched: Traced[];
}

export function applyPatch(items: Item[], { documents, target, options }: Patch): PatchResult {
  const result: PatchResult = { items, failed: [], unmatched: [] };
  const isTarget = isFields(target) ? selectedBy(target) : undefined;
  for (const document of documents) {
    const isOperation = 'op' in fields(document.value);
    const applies = isTarget ?? namedBy(document);
    if (!isOperation && !result.items.some(applies)) result.unmatched.push(document);
    result.items = result.items.flatMap((item) => {
      if (!applies(item)) return item;
      const traced = isOperation ? applyOperation(item.traced, document) : merged(item, document, options);
      if (!traced) result.failed.push(document);
      return traced && traced.value === undefined ? [] : edited(item, traced ?? item.traced);
    });
  }
  return result;
}

/** A strategic merge patch cannot change the id of its object, which may differ from the one that it names. */
function merged({ traced, ids }: Item, patch: Traced, { allowNameChange }: Fields): Traced {
  const kept = [
    ['apiVersion'],
    ['kind'],
    ['metadata', 'namespace'],
    ...(allowNameChange ? [] : [['metadata', 'name']]),
  ];
  const result = strategicMerge(traced, patch, ids[0].kind);
  if (result.value === undefined) return result;
  return kept.reduce((object, path) => update(object, path, () => part(traced, ...path)), result);
}

/** The documents of a patch that is written as a string inside a kustomization. */
export function inlineDocuments(inline: Traced, locator: Locator): Traced[] | ManifestError {
  const text = scalarText(inline.value);
  const entries = [...entriesIn(text)];
  const broken = entries.find((entry) => entry instanceof ManifestError);
  if (broken) return broken;
  const documents = entries.flatMap((entry) => (entry instanceof ManifestError ? [] : entry));
  const isOneDocument = new Set(documents.map(({ place }) => place.start)).size === 1;
  const span = isOneDocument ? blockSpan(inline, text, locator) : undefined;
  return documents.map(({ value, place: { path } }) =>
    span ? { value, source: inline.source, place: { ...span, path } } : replaceValue(inline, value),
  );
}

/** The lines of a `|` block are YAML as they stand in the file, so findings can point into them. */
function blockSpan(inline: Traced, text: string, locator: Locator): { start: number; end: number } | undefined {
  const file = inline.source.text;
  const lines = text.trim().split('\n');
  const first = file.indexOf(lines[0] ?? '', locator.offset(inline, ''));
  const start = file.lastIndexOf('\n', first) + 1;
  const written = file.slice(start).split('\n', lines.length);
  const isSame = first >= 0 && lines.every((line, index) => line.trim() === written[index]?.trim());
  return isSame ? { start, end: start + written.join('\n').length } : undefined;
}
