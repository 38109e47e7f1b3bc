import { MAX_DEPTH } from './limits.ts';
import { plainScalar, type Scalar } from './scalar.ts';
import { isMapping, setKey, yamlValue, type Anchors, type Mapping } from './yaml-values.ts';

/** One line of printable ASCII that needs no unescaping. A plain scalar ends before `: ` and ` #`. */
const PLAIN = /(?:[\w$./+~(]|-(?=[\w-]))[!-9;-~]*(?:(?::(?=[!-~])| +(?=[!"$-9;-~]))[!-9;-~]*)*/y;
const QUOTED = /"[ !#-[\]-~]*"|'[ -&(-~]*'/y;
const LINE_END = /(?: +#.*| *)(?:\n|$)/y;

const [NEWLINE, SPACE, DOUBLE_QUOTE, HASH, SINGLE_QUOTE, DASH, COLON] = [10, 32, 34, 35, 39, 45, 58];
const END = -1;

/**
 * Reads the block style that kubectl, kustomize and Helm write, several times as fast as js-yaml, whose speed would
 * otherwise be that of the whole audit. It knows indentation and one-line scalars, and hands each other entry to
 * js-yaml. Where it cannot tell where an entry ends it throws, and the caller gives js-yaml the whole text; so its
 * errors are never shown.
 */
export function blockValue(text: string, anchors: Anchors): unknown {
  return new BlockReader(text, anchors).document();
}

class BlockReader {
  /** The next character to read, and its column. */
  private at = 0;
  private column = 0;

  constructor(
    private readonly text: string,
    private readonly anchors: Anchors,
  ) {}

  document(): unknown {
    this.toContent(0);
    const value = this.column === END ? null : this.collection(0);
    if (value === undefined || this.column !== END) throw new SyntaxError('not block style');
    return value;
  }

  /** Undefined if no block collection starts here. */
  private collection(depth: number): unknown {
    if (depth >= MAX_DEPTH - 1) throw new SyntaxError('near the nesting limit');
    if (this.atDash()) return this.sequence(depth + 1);
    return this.keyEnd() === END ? undefined : this.mapping(depth + 1);
  }

  private sequence(depth: number): unknown[] {
    const { column } = this;
    const items: unknown[] = [];
    while (this.column === column && this.atDash()) {
      const start = this.at;
      this.skipSpaces(start + 1);
      this.column += this.at - start;
      let item = this.collection(depth);
      item ??= this.oneLineValue(column);
      if (item !== undefined) items.push(item);
      else items.push(...(this.entryByLibrary(start, column, depth) as unknown[]));
    }
    return items;
  }

  private mapping(depth: number): Mapping {
    const { column } = this;
    const mapping: Mapping = {};
    while (this.column === column) {
      const start = this.at;
      const end = this.keyEnd();
      if (end === END && !this.text.startsWith('<<: ', start)) throw new SyntaxError('not a simple key');
      const key = end === END ? null : this.scalar(start, end);
      const value = key === null ? undefined : this.valueAfter(end + 1, column, depth);
      if (value !== undefined) {
        setKey(mapping, String(key), value);
        continue;
      }
      const entry = this.entryByLibrary(start, column, depth);
      if (!isMapping(entry)) throw new SyntaxError('not an entry');
      for (const name of Object.keys(entry)) setKey(mapping, name, entry[name]);
    }
    return mapping;
  }

  private valueAfter(colonEnd: number, keyColumn: number, depth: number): unknown {
    if (!this.toNextLine(colonEnd)) {
      this.skipSpaces(colonEnd);
      return this.oneLineValue(keyColumn);
    }
    return this.column > keyColumn || (this.column === keyColumn && this.atDash()) ? this.collection(depth) : null;
  }

  private oneLineValue(parentColumn: number): unknown {
    const { text, at } = this;
    let end = this.scalarEnd();
    let value: unknown;
    if (end !== END) value = this.scalar(at, end);
    else if (text.startsWith('{}', at)) [value, end] = [{}, at + 2];
    else if (text.startsWith('[]', at)) [value, end] = [[], at + 2];
    else return undefined;
    return this.toNextLine(end) && this.column <= parentColumn ? value : undefined;
  }

  /** The entry at `start` with all lines that belong to it, as a collection of that one entry. */
  private entryByLibrary(start: number, column: number, depth: number): unknown {
    const { text } = this;
    this.at = start;
    const isItem = this.atDash();
    do this.toContent(text.indexOf('\n', this.at) + 1 || text.length);
    while (
      this.column > column ||
      (this.column === column && !isItem && this.atDash()) ||
      text[this.at] === ']' ||
      text[this.at] === '}'
    );
    const end = this.column === END ? text.length : this.at - this.column;
    return yamlValue(' '.repeat(column) + text.slice(start, end), this.anchors, depth - 1);
  }

  private scalar(start: number, end: number): Scalar {
    return this.isQuote(start) ? this.text.slice(start + 1, end - 1) : plainScalar(this.text.slice(start, end));
  }

  private scalarEnd(): number {
    const pattern = this.isQuote(this.at) ? QUOTED : PLAIN;
    pattern.lastIndex = this.at;
    return pattern.test(this.text) ? pattern.lastIndex : END;
  }

  private keyEnd(): number {
    const end = this.scalarEnd();
    return end !== END && this.text.charCodeAt(end) === COLON && this.isBlank(end + 1) ? end : END;
  }

  /** Moves on if the line holds nothing more from `from`. */
  private toNextLine(from: number): boolean {
    let next = from + 1;
    if (this.text.charCodeAt(from) !== NEWLINE) {
      LINE_END.lastIndex = from;
      if (!LINE_END.test(this.text)) return false;
      next = LINE_END.lastIndex;
    }
    this.toContent(next);
    return true;
  }

  /** Moves past empty lines and comments. */
  private toContent(lineStart: number): void {
    const { text } = this;
    for (let start = lineStart; this.skipSpaces(start) < text.length;) {
      const char = text.charCodeAt(this.at);
      if (char !== NEWLINE && char !== HASH) {
        this.column = this.at - start;
        return;
      }
      start = text.indexOf('\n', this.at) + 1 || text.length;
    }
    this.column = END;
  }

  private skipSpaces(from: number): number {
    const { text } = this;
    let at = from;
    while (at < text.length && text.charCodeAt(at) === SPACE) at++;
    return (this.at = at);
  }

  private atDash(): boolean {
    return this.text.charCodeAt(this.at) === DASH && this.isBlank(this.at + 1);
  }

  private isBlank(at: number): boolean {
    const char = this.text.charCodeAt(at);
    return char === SPACE || char === NEWLINE || at === this.text.length;
  }

  private isQuote(at: number): boolean {
    const char = this.text.charCodeAt(at);
    return char === DOUBLE_QUOTE || char === SINGLE_QUOTE;
  }
}
