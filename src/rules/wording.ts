import { closest, distance } from 'fastest-levenshtein';
import { SYNC } from '../model/names.ts';
import type { ObjectKey } from '../model/object.ts';

export const MANAGE_FIX = `add the annotation ${SYNC}: manage`;

/** The API server may cut a warning at 256 characters, so a quoted text is shortened to this length. */
const MAX_QUOTED = 40;
/** Longer than any word that we know. It bounds the cost of the edit distance. */
const MAX_COMPARED = 120;

export function quote(text: string): string {
  return `"${text.length > MAX_QUOTED ? `${text.slice(0, MAX_QUOTED - 3)}...` : text}"`;
}

/** The start of a message about a number that cannot be used. One that could not be read is not repeated. */
export function invalidNumber(what: string, value: number | undefined): string {
  return value === undefined || Number.isNaN(value) ? `Invalid ${what}` : `Invalid ${what} ${value}`;
}

export function nearest(word: string, known: readonly string[]): string {
  return closest(word.slice(0, MAX_COMPARED), known);
}

/** Undefined when no known word is near enough to be the one that was meant. */
export function likelyMeant(word: string, known: readonly string[]): string | undefined {
  const typed = word.slice(0, MAX_COMPARED).toLowerCase();
  const lowered = known.map((candidate) => candidate.toLowerCase());
  const best = nearest(typed, lowered);
  if (distance(typed, best) <= Math.max(2, best.length / 3)) return known[lowered.indexOf(best)];
  return known[lowered.findIndex((candidate) => candidate.endsWith(`-${typed}`))];
}

export function didYouMean(word: string, known: readonly string[], otherwise: string): string {
  const meant = likelyMeant(word, known);
  return meant === undefined ? otherwise : `did you mean "${meant}"?`;
}

/** Names `other` only if it is in the reader's namespace, so that a tenant learns nothing about other namespaces. */
export function mention(other: ObjectKey, reader: ObjectKey, anonymous: string): string {
  return other.namespace === reader.namespace ? `${other.kind} ${quote(other.name)}` : anonymous;
}
