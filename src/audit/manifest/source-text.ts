import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';

export interface Position {
  line: number;
  column: number;
}

/** The text of one file or of standard input, with every line ending in `\n`. */
export class SourceText {
  readonly text: string;
  private lineStarts: number[] | undefined;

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
    let [low, high] = [0, starts.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if ((starts[middle] ?? 0) <= offset) low = middle;
      else high = middle - 1;
    }
    return { line: low + 1, column: offset - (starts[low] ?? 0) + 1 };
  }
}

function lineStartsOf(text: string): number[] {
  const starts = [0];
  for (let at = text.indexOf('\n'); at !== -1; at = text.indexOf('\n', at + 1)) starts.push(at + 1);
  return starts;
}
