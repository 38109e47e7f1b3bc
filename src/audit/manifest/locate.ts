import type { Place } from './documents.ts';
import { ManifestError } from './limits.ts';
import type { Position, SourceText } from './source-text.ts';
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
function stepsOf(field: string): string[] {
  return Array.from(field.matchAll(/\[([^\]]*)\]|[^.[]+/g), ([step, inBrackets]) => inBrackets ?? step);
}

/**
 * Finds fields in the text. Reading keeps no positions, as few objects have findings: this parses such an object
 * again. Ask for the fields of one object in a row.
 */
export class Locator {
  private last: (Origin & { root: unknown; offsets: Offsets }) | undefined;

  location(origin: Origin, field: string): FileLocation {
    const location: FileLocation = { file: origin.source.name, ...this.position(origin, field) };
    const helmSource = origin.source.helmSourceAt(origin.place.start);
    if (helmSource !== undefined) location.helmSource = helmSource;
    return location;
  }

  /** The field's key or, if it is absent, the nearest key above it. */
  position({ source, place }: Origin, field: string): Position {
    const { root, offsets } = this.parsed({ source, place });
    let [value, offset] = [root, 0];
    for (const step of [...place.path, ...stepsOf(field)]) {
      const start = offsets.get(value)?.get(step);
      if (start === undefined) break;
      [value, offset] = [(value as Mapping)[step], start];
    }
    return source.position(place.start + offset);
  }

  private parsed({ source, place }: Origin): { root: unknown; offsets: Offsets } {
    if (this.last?.source === source && this.last.place.start === place.start) return this.last;
    const offsets: Offsets = new Map();
    let root: unknown;
    try {
      root = yamlValue(source.text.slice(place.start, place.end), new Anchors(Infinity), offsets);
    } catch (error) {
      // An item of a List may use another item's anchor. Its first line is then the best that we know.
      if (!(error instanceof ManifestError)) throw error;
    }
    this.last = { source, place, root, offsets };
    return this.last;
  }
}
