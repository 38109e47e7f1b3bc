import { splitJson } from './split-json.ts';
import type { DocumentSpan, Span } from './span.ts';

const SEPARATOR = /(?:^|\n)\uFEFF?(?:---|\.\.\.)(?![^\s#])/g;
/** A byte-order mark is left between documents by `cat a.yaml b.yaml`. */
const PREAMBLE = /(?:[ \t]*(?:#.*)?\n|\uFEFF|%(?:YAML|TAG) .*\n?){0,1000}/y;
const JSON_START = /\s*\{\s*"/y;
const ITEMS_KEY = /(?:^|\n)items: *(?:#.*)?\n(?: *(?:#.*)?\n){0,1000}( *)-\s/;

/** Like kubectl, this cuts at `---` before it parses, so a broken document leaves the others readable. */
export function* splitDocuments(text: string): Generator<DocumentSpan> {
  let start = 0;
  for (const separator of text.matchAll(SEPARATOR)) {
    yield* documentsIn(text, start, separator.index + (separator[0].startsWith('\n') ? 1 : 0));
    start = separator.index + separator[0].length;
  }
  yield* documentsIn(text, start, text.length);
}

function documentsIn(text: string, from: number, end: number): Iterable<DocumentSpan> {
  PREAMBLE.lastIndex = from;
  PREAMBLE.test(text);
  const start = PREAMBLE.lastIndex;
  if (start >= end) return [];
  JSON_START.lastIndex = start;
  return JSON_START.test(text) ? splitJson(text, { start, end }) : [{ start, end }];
}

/** Cuts a List in block style into its items. */
export function yamlListIn(text: string, { start, end }: Span): DocumentSpan['list'] {
  const document = text.slice(start, end);
  const key = document.includes('items:') ? ITEMS_KEY.exec(document) : null;
  if (!key) return undefined;
  const indent = key[1] ?? '';
  // The next line that is indented no further than the dashes, and is neither empty nor a comment.
  const boundary = new RegExp(`\\n {0,${indent.length}}[^\\s#\\]}]`, 'g');
  const items: Span[] = [];
  let at = key.index + key[0].length - indent.length - '- '.length;
  while (document.startsWith(`${indent}- `, at) || document.startsWith(`${indent}-\n`, at)) {
    boundary.lastIndex = at;
    const next = (boundary.exec(document)?.index ?? document.length - 1) + 1;
    items.push({ start: start + at, end: start + next });
    at = next;
  }
  return { envelope: `${document.slice(0, key.index)}\nitems: 0\n${document.slice(at)}`, items, path: ['0'] };
}
