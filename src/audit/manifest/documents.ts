import { isFields } from '../../model/json.ts';
import { typeOfLargeForeign } from './foreign.ts';
import { inMebibytes, MAX_DOCUMENT_LENGTH, ManifestError } from './limits.ts';
import type { DocumentSpan, Span } from './span.ts';
import { splitDocuments, yamlListIn } from './split-yaml.ts';
import { Anchors, yamlValue, type Mapping } from './yaml-values.ts';

/** Where a value stands: parse the span, then follow the path. */
export interface Place extends Span {
  path: readonly string[];
  /** The span is a JSON object. */
  json?: true;
}

/** A mapping that may be a Kubernetes object. */
export interface Document {
  value: Mapping;
  place: Place;
}

/** An error has its offset in the file. */
export type Entry = Document | ManifestError;

/** Each document of a file, with Lists replaced by their items. */
export function* entriesIn(text: string): Generator<Entry> {
  for (const document of splitDocuments(text)) {
    // A JSON List is already cut into items, and each of those is small or is left unparsed by itself.
    const foreign = document.list ? undefined : typeOfLargeForeign(text, document, false);
    const list = foreign || document.json ? document.list : yamlListIn(text, document);
    if (list && (yield* itemByItem(text, document, list))) continue;
    const value = foreign ?? parse(text, document);
    if (value instanceof ManifestError) yield value;
    else yield* flatten(value, { start: document.start, end: document.end, path: [], json: document.json });
  }
}

/** False, with nothing yielded, if the document turns out to be no List that can be read in parts. */
function* itemByItem(
  text: string,
  document: DocumentSpan,
  { envelope, items, path }: NonNullable<DocumentSpan['list']>,
): Generator<Entry, boolean> {
  const { start, end, json } = document;
  const anchors = new Anchors(end - start);
  const list = parse(envelope, { start: 0, end: envelope.length, json }, anchors);
  if (!isFields(list) || list.items !== 0) return false;

  let triedWhole = false;
  for (const [index, item] of items.entries()) {
    const place = { start: item.start, end: item.end, path, json };
    const value = typeOfLargeForeign(text, place, true) ?? parse(text, place, anchors);
    if (!(value instanceof ManifestError)) {
      yield* flatten(Array.isArray(value) ? value[0] : value, place, list);
      continue;
    }
    // The cut may be at fault, as when a quoted string runs on in the first column.
    const whole = triedWhole ? undefined : parse(text, { start, end });
    triedWhole = true;
    if (isFields(whole) && Array.isArray(whole.items)) {
      yield* itemsOf(whole.items, { start, end, path: ['items'] }, whole, index);
      break;
    }
    yield value;
  }
  return true;
}

function parse(text: string, { start, end, json }: DocumentSpan, shared?: Anchors): unknown {
  if (end - start > MAX_DOCUMENT_LENGTH) {
    return new ManifestError(`this document is larger than ${inMebibytes(MAX_DOCUMENT_LENGTH)}`, start);
  }
  const part = text.slice(start, end);
  try {
    if (json) return JSON.parse(part);
  } catch {
    // As in kubectl, what is not JSON may still be YAML, and that parser says where a fault is.
  }
  try {
    return yamlValue(part, shared ?? new Anchors(part.length));
  } catch (error) {
    if (!(error instanceof ManifestError)) throw error;
    return new ManifestError(error.message, start + Math.min(error.offset, part.trimEnd().length));
  }
}

function* flatten(value: unknown, place: Place, list?: Mapping): Generator<Entry> {
  if (Array.isArray(value) && !list) yield* itemsOf(value, place, {});
  if (!isFields(value)) return;
  if (Array.isArray(value.items)) yield* itemsOf(value.items, { ...place, path: [...place.path, 'items'] }, value);
  // The API server leaves the type out of the items of a ServiceList.
  else if (value.kind === undefined && typeof list?.kind === 'string' && /.List$/.test(list.kind)) {
    yield { value: { apiVersion: list.apiVersion, ...value, kind: list.kind.slice(0, -'List'.length) }, place };
  } else yield { value, place };
}

function* itemsOf(items: unknown[], place: Place, list: Mapping, from = 0): Generator<Entry> {
  for (let index = from; index < items.length; index++) {
    yield* flatten(items[index], { ...place, path: [...place.path, String(index)] }, list);
  }
}
