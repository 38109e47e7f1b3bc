/** A stretch of a file's text. */
export interface Span {
  start: number;
  end: number;
}

/** A document, and for a List the places of its items, so that a fleet is never in memory as one parsed value. */
export interface DocumentSpan extends Span {
  /** Its brackets match within the nesting limit, so JSON.parse may try it. */
  json?: true;
  list?: {
    /** The document with `items: 0` in place of its items. */
    envelope: string;
    items: Span[];
    /** The path from an item's span to the item: the span of a YAML item is a list of one. */
    path: string[];
  };
}
