// Parsing takes up to 80 bytes of memory for each one read. A large document is therefore parsed only if it may hold
// an object that we read, which its top-level keys tell.
import { mayBeKindWeRead, namesKindWeRead } from '../kinds.ts';
import { MAX_DOCUMENT_LENGTH } from './limits.ts';
import type { DocumentSpan } from './span.ts';
import { memberStarts } from './split-json.ts';
import type { Mapping } from './yaml-values.ts';

/** Below this size, parsing is cheap, and it also finds syntax errors. */
const ALWAYS_PARSED_LENGTH = 512 * 1024;
const TYPE_KEY = String.raw`["']?(apiVersion|kind|items|<<)["']?\s{0,100}:\s{0,100}["']?([\w./-]{0,300})`;
/** The indentation of a block mapping, with the dash if it is an item of a List. */
const BLOCK_START = /^ {0,100}(?:- +)?(?=[\w"'])/;

/** It counts as an object, and its real kind would have it checked for the fields that were not parsed. */
const UNREAD_OBJECT = { apiVersion: 'unread', kind: 'Unread' };

/**
 * For a large document that holds nothing that we read, returns what stands for it. `isItem` means that it is an item
 * of a List, which may have its kind from the List.
 */
export function typeOfLargeForeign(
  text: string,
  { start, end, json }: DocumentSpan,
  isItem: boolean,
): Mapping | undefined {
  if (end - start <= ALWAYS_PARSED_LENGTH || end - start > MAX_DOCUMENT_LENGTH) return undefined;
  const document = text.slice(start, end);
  const keys = json ? jsonTypeKeys(document) : yamlTypeKeys(document, isItem);
  const [apiVersion, kind] = [keys?.get('apiVersion'), keys?.get('kind')];
  let isOurs: boolean;
  if (kind && !kind.endsWith('List')) isOurs = mayBeKindWeRead(kind, document);
  else if (isItem) isOurs = true;
  else isOurs = (!keys || kind !== undefined || keys.has('items') || keys.has('<<')) && mayHoldOurs(document);
  if (isOurs) return undefined;
  const holdsObject = keys ? apiVersion && kind : document.includes('apiVersion');
  return holdsObject ? UNREAD_OBJECT : { apiVersion, kind };
}

/** A catalogue may well say `kind: Service`, but with neither of these keys it holds no object. */
function mayHoldOurs(document: string): boolean {
  return /apiVersion|metadata/.test(document) && namesKindWeRead(document);
}

function jsonTypeKeys(document: string): Map<string, string> {
  const keys = new Map<string, string>();
  const pattern = new RegExp(String.raw`\s*${TYPE_KEY}`, 'y');
  for (pattern.lastIndex of memberStarts(document)) {
    const [, key, value = ''] = pattern.exec(document) ?? [];
    if (key) keys.set(key, value);
  }
  return keys;
}

/** Undefined for anything but a block mapping. */
function yamlTypeKeys(document: string, isItem: boolean): Map<string, string> | undefined {
  const indent = BLOCK_START.exec(document)?.[0];
  if (indent === undefined || indent.includes('-') !== isItem) return undefined;
  const first = new RegExp(`^${TYPE_KEY}`).exec(document.slice(indent.length));
  const later = document.matchAll(new RegExp(String.raw`\n {${indent.length}}(?=${TYPE_KEY})`, 'g'));
  return new Map([...(first ? [first] : []), ...later].map(([, key = '', value = '']) => [key, value]));
}
