import type { Place } from './documents.ts';
import { ManifestError } from './limits.ts';
import type { Position, SourceText } from './source-text.ts';
import { jsonOffset } from './split-json.ts';
import { Anchors, yamlValue, type Mapping, type Offsets } from './yaml-values.ts';

export interface Origin {
  source: SourceText;
  place: Place;
}

export interface FileLocation extends Position {
  file: string;
  helmSource?: string;
}

/** `a.b[0].c[x.io/y]` has the steps a, b, 0, c and x.io/y. */
export function stepsOf(field: string): string[] {
  return Array.from(field.matchAll(/\[([^\]]*)\]|[^.[]+/g), ([step, inBrackets]) => inBrackets ?? step);
}

interface Parsed {
  root: unknown;
  offsets: Offsets;
}

/** The findings on one built object point into a few documents, which the next object is likely to use again. */
const KEPT_DOCUMENTS = 8;

/** Finds fields in the text. Reading keeps no positions, as few objects have findings: this parses such an object again. */
export class Locator {
  /** The most recently used comes first. */
  private recent: (Origin & Parsed)[] = [];

  location(origin: Origin, field: string): FileLocation {
    const location: FileLocation = { file: origin.source.name, ...this.position(origin, field) };
    const helmSource = origin.source.helmSourceAt(origin.place.start);
    if (helmSource !== undefined) location.helmSource = helmSource;
    return location;
  }

  position(origin: Origin, field: string): Position {
    return origin.source.position(this.offset(origin, field));
  }

  /** Where the field's key starts or, if it is absent, the nearest key above it. */
  offset(origin: Origin, field: string): number {
    const path = [...origin.place.path, ...stepsOf(field)];
    if (origin.place.json) return jsonOffset(origin.source.text, origin.place, path);
    const { root, offsets } = this.parsed(origin);
    let [value, offset] = [root, 0];
    for (const step of path) {
      const start = offsets.get(value)?.get(step);
      if (start === undefined) break;
      [value, offset] = [(value as Mapping)[step], start];
    }
    return origin.place.start + offset;
  }

  private parsed({ source, place }: Origin): Parsed {
    const known = this.recent.find((it) => it.source === source && it.place.start === place.start);
    const parsed = known ?? { source, place, ...parse(source.text.slice(place.start, place.end)) };
    this.recent = [parsed, ...this.recent.filter((it) => it !== known)].slice(0, KEPT_DOCUMENTS);
    return parsed;
  }
}

function parse(text: string): Parsed {
  const offsets: Offsets = new Map();
  try {
    return { root: yamlValue(text, new Anchors(Infinity), offsets), offsets };
  } catch (error) {
    // An item of a List may use another item's anchor. Its first line is then the best that we know.
    if (error instanceof ManifestError) return { root: undefined, offsets };
    throw error;
  }
}
