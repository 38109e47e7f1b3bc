import { parseEvents, YAMLException, type Event } from 'js-yaml';
import { MAX_DEPTH, ManifestError, tooDeep } from './limits.ts';

const PADDING = ' '.repeat(64);
/** Each padded line costs one more parse, so this bounds the time. */
const MAX_PADDED_LINES = 200;

export interface YamlEvents {
  events: Event[];
  /** The text that the events' offsets refer to. */
  source: string;
  /** Turns such an offset into one of the text that was given. */
  originalOffset: (offset: number) => number;
}

/**
 * js-yaml's events. YAML 1.2 wants the later lines of a `[...]`, `{...}` or quoted string indented past their key, while
 * kubectl takes them anywhere, and people do put a closing bracket under the key. Such lines are padded, which cannot
 * change their meaning.
 */
export function yamlEvents(text: string): YamlEvents {
  let source = text;
  const padded: number[] = [];
  const originalOffset = (offset: number): number =>
    offset - PADDING.length * padded.filter((at) => at < offset).length;
  for (;;) {
    try {
      // js-yaml counts the innermost scalar and the document as levels. The exact limit is held as values are built.
      return { events: parseEvents(source, { maxDepth: MAX_DEPTH + 2 }), source, originalOffset };
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      const { position = 0, column = 0 } = error.mark ?? {};
      if (error.reason.includes('maxDepth')) throw tooDeep(originalOffset(position));
      if (error.reason !== 'deficient indentation') {
        // After an unclosed bracket or quote, padding only moves the error away from its cause.
        throw padded[0] === undefined ? new ManifestError(error.reason, position) : unclosed(text, padded[0]);
      }
      if (position >= source.length || padded.length === MAX_PADDED_LINES) throw unclosed(text, padded[0] ?? position);
      const lineStart = position - column;
      source = source.slice(0, lineStart) + PADDING + source.slice(lineStart);
      padded.push(lineStart);
    }
  }
}

function unclosed(text: string, nextLine: number): ManifestError {
  return new ManifestError(
    'a bracket or quote is still open at the end of this line',
    text.slice(0, nextLine).trimEnd().length,
  );
}
