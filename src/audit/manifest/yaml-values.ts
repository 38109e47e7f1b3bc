import { EVENT_ID, getScalarValue, SCALAR_STYLE, type AliasEvent, type Event, type ScalarEvent } from 'js-yaml';
import { isFields } from '../../model/json.ts';
import { MAX_ALIAS_FACTOR, MAX_DEPTH, MAX_DOCUMENT_LENGTH, ManifestError, tooDeep } from './limits.ts';
import { plainScalar, type Scalar } from './scalar.ts';
import { yamlEvents, type YamlEvents } from './yaml-events.ts';

export type Mapping = Record<string, unknown>;

/** Where each key of a mapping, and each item of a sequence, starts. */
export type Offsets = Map<unknown, Map<string, number>>;

/** The anchors of one document, which may be parsed in several parts. */
export class Anchors {
  readonly named = new Map<string, { value: unknown; length: number; height: number }>();
  /** How many more characters aliases may stand for. */
  allowance: number;

  constructor(documentLength: number) {
    this.allowance = Math.min(documentLength * MAX_ALIAS_FACTOR, MAX_DOCUMENT_LENGTH);
  }
}

/** Sets a key as JSON.parse would: `__proto__` is a key like any other. */
function setKey(mapping: Mapping, key: string, value: unknown): void {
  if (key !== '__proto__') mapping[key] = value;
  else Object.defineProperty(mapping, key, { value, enumerable: true, writable: true, configurable: true });
}

/**
 * Any one YAML document, as kubectl builds it: the last of two equal keys wins, even if `<<` brought it in, and unknown
 * tags are ignored. js-yaml's own constructor differs in both, and does not bound what aliases expand to.
 */
export function yamlValue(text: string, anchors: Anchors, offsets?: Offsets): unknown {
  const parsed = yamlEvents(text);
  return parsed.events.length === 0 ? null : new Builder(parsed, anchors, offsets).node(0);
}

const TYPED_TAGS = new Set(['!!int', '!!float', '!!bool', '!!null']);

class Builder {
  /** The first event opens the document. */
  private index = 1;
  /** Characters so far, with aliases expanded. */
  private length = 0;
  private deepest = 0;
  /** The start of the latest node that has one; an empty value has none. */
  private position = 0;

  constructor(
    private readonly parsed: YamlEvents,
    private readonly anchors: Anchors,
    private readonly offsets: Offsets | undefined,
  ) {}

  node(depth: number): unknown {
    const event = this.peek();
    this.index++;
    if (event === undefined || event.type === EVENT_ID.DOCUMENT || event.type === EVENT_ID.POP) return null;
    if (event.type === EVENT_ID.ALIAS) return this.alias(event, depth);

    const { length, deepest } = this;
    this.length++;
    this.deepest = event.type === EVENT_ID.SCALAR ? depth : depth + 1;
    if (this.deepest > MAX_DEPTH) throw tooDeep(this.offset());
    let value: unknown;
    if (event.type === EVENT_ID.SCALAR) value = this.scalar(event);
    else value = event.type === EVENT_ID.MAPPING ? this.mapping(depth + 1) : this.sequence(depth + 1);
    if (event.anchorStart >= 0) {
      const anchor = { value, length: this.length - length, height: this.deepest - depth };
      this.anchors.named.set(this.parsed.source.slice(event.anchorStart, event.anchorEnd), anchor);
    }
    this.deepest = Math.max(deepest, this.deepest);
    return value;
  }

  private scalar(event: ScalarEvent): Scalar {
    const text = getScalarValue(this.parsed.source, event);
    this.length += text.length;
    if (event.tagStart < 0) return event.style === SCALAR_STYLE.PLAIN ? plainScalar(text) : text;
    const tag = this.parsed.source.slice(event.tagStart, event.tagEnd);
    if (tag === '!!binary') return Buffer.from(text, 'base64').toString();
    return TYPED_TAGS.has(tag) ? plainScalar(text) : text;
  }

  private alias(event: AliasEvent, depth: number): unknown {
    const name = this.parsed.source.slice(event.anchorStart, event.anchorEnd);
    const anchor = this.anchors.named.get(name);
    if (!anchor) throw this.error(`*${name} names no earlier anchor of this document`);
    this.length += anchor.length;
    this.deepest = Math.max(this.deepest, depth + anchor.height);
    this.anchors.allowance -= anchor.length;
    if (this.anchors.allowance < 0) throw this.error('aliases expand this document past the limit');
    if (this.deepest > MAX_DEPTH) throw tooDeep(this.offset());
    return anchor.value;
  }

  private sequence(depth: number): unknown[] {
    const items: unknown[] = [];
    const starts = this.startsOf(items);
    while (this.hasEntry()) {
      starts?.set(String(items.length), this.offset());
      items.push(this.node(depth));
    }
    return items;
  }

  private mapping(depth: number): Mapping {
    const mapping: Mapping = {};
    const starts = this.startsOf(mapping);
    while (this.hasEntry()) {
      const event = this.peek();
      const { position } = this;
      const key = this.node(depth) as Scalar | object;
      if (typeof key === 'object') throw this.error('a key must be a string, a number or a boolean', position);
      const value = this.node(depth);
      if (key === '<<' && event?.type === EVENT_ID.SCALAR && event.style === SCALAR_STYLE.PLAIN) {
        this.merge(mapping, value);
      } else {
        setKey(mapping, String(key), value);
        starts?.set(String(key), this.parsed.originalOffset(position));
      }
    }
    return mapping;
  }

  private merge(mapping: Mapping, value: unknown): void {
    for (const source of Array.isArray(value) ? value.toReversed() : [value]) {
      if (!isFields(source)) throw this.error('<< takes a mapping or a list of mappings');
      for (const [key, item] of Object.entries(source)) setKey(mapping, key, item);
      for (const [key, start] of this.offsets?.get(source) ?? []) this.offsets?.get(mapping)?.set(key, start);
    }
  }

  /** False at the end of the open collection, which it then closes. */
  private hasEntry(): boolean {
    if ((this.peek()?.type ?? EVENT_ID.POP) !== EVENT_ID.POP) return true;
    this.index++;
    return false;
  }

  private peek(): Event | undefined {
    const event = this.parsed.events[this.index];
    if (event?.type === EVENT_ID.ALIAS) this.position = event.anchorStart - 1;
    else if (event?.type === EVENT_ID.MAPPING || event?.type === EVENT_ID.SEQUENCE) this.position = event.start;
    else if (event?.type === EVENT_ID.SCALAR && event.valueStart >= 0) {
      const quoted = event.style === SCALAR_STYLE.SINGLE_QUOTED || event.style === SCALAR_STYLE.DOUBLE_QUOTED;
      this.position = quoted ? event.valueStart - 1 : event.valueStart;
    }
    return event;
  }

  private startsOf(collection: unknown): Map<string, number> | undefined {
    return this.offsets?.set(collection, new Map()).get(collection);
  }

  private offset(): number {
    return this.parsed.originalOffset(this.position);
  }

  private error(message: string, position = this.position): ManifestError {
    return new ManifestError(message, this.parsed.originalOffset(position));
  }
}
