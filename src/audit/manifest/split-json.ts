import { MAX_DEPTH } from './limits.ts';
import type { DocumentSpan, Span } from './span.ts';

const [QUOTE, HASH, APOSTROPHE, COMMA, OPEN_LIST, BACKSLASH, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = [
  34, 35, 39, 44, 91, 92, 93, 123, 125,
];
const ITEMS_KEY = /\s*"items"\s*:\s*(?=\[)/y;
const OBJECT_START = /\s*(?=\{)/y;

/**
 * Finds the objects of a JSON stream, and the items of each. It only matches brackets. From where the text is not
 * plainly JSON, it is one last span, for the YAML parser to read or to name the fault of.
 */
export function* splitJson(text: string, { start, end }: Span): Generator<DocumentSpan> {
  let at = start;
  for (;;) {
    OBJECT_START.lastIndex = at;
    const object = OBJECT_START.test(text) ? objectAt(text, OBJECT_START.lastIndex, end) : undefined;
    if (!object) break;
    yield object;
    at = object.end;
  }
  if (text.slice(at, end).trim() !== '') yield { start: at, end };
}

function objectAt(text: string, start: number, end: number): DocumentSpan | undefined {
  let list: (Span & { items: Span[] }) | undefined;
  let at = start;
  while (at !== -1 && (at === start || text.charCodeAt(at) === COMMA)) {
    const member = at + 1;
    ITEMS_KEY.lastIndex = member;
    if (ITEMS_KEY.test(text)) list = itemsAt(text, ITEMS_KEY.lastIndex, end);
    at = entryEnd(text, list && list.end > member ? list.end : member, end);
  }
  if (at === -1) return undefined;
  if (!list) return { start, end: at + 1, json: true };
  const envelope = `${text.slice(start, list.start)}0${text.slice(list.end, at + 1)}`;
  return { start, end: at + 1, json: true, list: { envelope, items: list.items, path: [] } };
}

const ENTRY_START = /(\s*)(?:("[^"]{0,1000}")\s*:\s*)?/y;

/** Where the key or item at the end of a path starts or, if it is absent, the nearest one above it. */
export function jsonOffset(text: string, { start, end }: Span, path: readonly string[]): number {
  let [offset, value] = [start, start];
  for (const step of path) {
    const opening = text.charCodeAt(value);
    if (opening !== OPEN_OBJECT && opening !== OPEN_LIST) break;
    const parent = value;
    const quoted = JSON.stringify(step);
    // The loop goes on after a match, because the last of two equal keys wins.
    for (let at = parent, index = 0; at === parent || text.charCodeAt(at) === COMMA; index++) {
      ENTRY_START.lastIndex = at + 1;
      const [whole = '', space = '', key] = ENTRY_START.exec(text) ?? [];
      const isWanted = opening === OPEN_LIST ? String(index) === step : key === quoted;
      if (isWanted) [offset, value] = [at + 1 + space.length, at + 1 + whole.length];
      at = entryEnd(text, at + 1, end);
    }
    if (value === parent) break;
  }
  return offset;
}

/** Where each member of a JSON object starts. */
export function* memberStarts(object: string): Generator<number> {
  for (let at = 0; at === 0 || object.charCodeAt(at) === COMMA; at = entryEnd(object, at + 1, object.length))
    yield at + 1;
}

function itemsAt(text: string, start: number, end: number): (Span & { items: Span[] }) | undefined {
  const items: Span[] = [];
  let at = start;
  do {
    OBJECT_START.lastIndex = at + 1;
    if (!OBJECT_START.test(text)) return undefined;
    at = entryEnd(text, at + 1, end);
    if (at === -1) return undefined;
    items.push({ start: OBJECT_START.lastIndex, end: at });
  } while (text.charCodeAt(at) === COMMA);
  return { start, end: at + 1, items };
}

/** The comma or bracket that ends the entry at `start`, or -1. */
function entryEnd(text: string, start: number, end: number): number {
  let depth = 0;
  for (let at = start; at < end; at++) {
    switch (text.charCodeAt(at)) {
      case QUOTE:
        at = closingQuote(text, at, end);
        break;
      case OPEN_LIST:
      case OPEN_OBJECT:
        if (++depth >= MAX_DEPTH) return -1;
        break;
      case CLOSE_LIST:
      case CLOSE_OBJECT:
        if (depth-- === 0) return at;
        break;
      case COMMA:
        if (depth === 0) return at;
        break;
      case HASH:
      case APOSTROPHE:
        return -1;
    }
  }
  return -1;
}

function closingQuote(text: string, opening: number, end: number): number {
  let at = opening + 1;
  for (; at < end; at++) {
    const char = text.charCodeAt(at);
    if (char === QUOTE) break;
    if (char === BACKSLASH) at++;
  }
  return at;
}
