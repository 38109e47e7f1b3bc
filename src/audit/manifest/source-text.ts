import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';

export interface Position {
  line: number;
  column: number;
}

interface HelmSources {
  starts: number[];
  names: (string | undefined)[];
}

/** The text of one file or of standard input, with every line ending in `\n`. */
export class SourceText {
  readonly text: string;
  private lineStarts: number[] | undefined;
  private helmSources: HelmSources | undefined;

  constructor(
    readonly name: string,
    bytes: Uint8Array,
  ) {
    // As in kubectl, a byte-order mark selects UTF-16, which is what `>` writes in Windows PowerShell.
    const text = legacyHookDecode(bytes, 'utf-8');
    this.text = text.includes('\r') ? text.replace(/\r\n?/g, '\n') : text;
  }

  /** Both count from 1. */
  position(offset: number): Position {
    const starts = (this.lineStarts ??= lineStartsOf(this.text));
    const line = countUpTo(starts, offset);
    return { line, column: offset - (starts[line - 1] ?? 0) + 1 };
  }

  /** The template from which Helm rendered the document at this offset. */
  helmSourceAt(offset: number): string | undefined {
    const { starts, names } = (this.helmSources ??= helmSourcesOf(this.text));
    return names[countUpTo(starts, offset) - 1];
  }
}

/** How many of the ascending numbers are at most `limit`. */
function countUpTo(ascending: readonly number[], limit: number): number {
  let [low, high] = [0, ascending.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((ascending[middle] ?? 0) <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** A `# Source:` line holds until the next document begins. */
function helmSourcesOf(text: string): HelmSources {
  const marks = text.includes('# Source: ') ? [...text.matchAll(/^(?:---|# Source: (.*\S))/gm)] : [];
  return { starts: marks.map(({ index }) => index), names: marks.map(([, name]) => name) };
}

function lineStartsOf(text: string): number[] {
  const starts = [0];
  for (let at = text.indexOf('\n'); at !== -1; at = text.indexOf('\n', at + 1)) starts.push(at + 1);
  return starts;
}
