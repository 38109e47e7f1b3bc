// JSON Schemas that carry their TypeScript type, so that each body is described once.
import { Ajv, type SchemaObject, type ValidateFunction } from 'ajv';
import { invalid } from './refusal.ts';

export interface Shape<T> {
  schema: SchemaObject;
  /** Compiled at first use, then shared by every simulator in the process. */
  validate?: ValidateFunction<T>;
}
export type Value<S> = S extends Shape<infer T> ? T : never;
type Fields = Record<string, Shape<unknown>>;
type Values<F extends Fields> = { [K in keyof F]: Value<F[K]> };

export const text: Shape<string> = { schema: { type: 'string' } };
export const integer: Shape<number> = { schema: { type: 'integer' } };
export const flag: Shape<boolean> = { schema: { type: 'boolean' } };

export function between(minimum: number, maximum: number): Shape<number> {
  return { schema: { type: 'number', minimum, maximum } };
}

export function oneOf<const T extends string>(...values: T[]): Shape<T> {
  return { schema: { type: 'string', enum: values } };
}

export function list<T>(item: Shape<T>): Shape<T[]> {
  return { schema: { type: 'array', items: item.schema } };
}

export function either<A, B>(a: Shape<A>, b: Shape<B>): Shape<A | B> {
  return { schema: { anyOf: [a.schema, b.schema] } };
}

export function nullable<T>(shape: Shape<T>): Shape<T | null> {
  return either(shape, { schema: { type: 'null' } });
}

/** An object with these fields and no others. */
export function object<R extends Fields, O extends Fields>(
  required: R,
  optional: O,
): Shape<Values<R> & Partial<Values<O>>> {
  const fields = Object.entries<Shape<unknown>>({ ...required, ...optional });
  const properties = Object.fromEntries(fields.map(([name, { schema }]) => [name, schema]));
  return { schema: { type: 'object', properties, required: Object.keys(required), additionalProperties: false } };
}

/** An object with exactly one of these keys. */
export function oneKey<const K extends string>(...keys: K[]): Shape<Partial<Record<K, string>>> {
  const { schema } = object({}, Object.fromEntries(keys.map((key) => [key, text])));
  return { schema: { ...schema, minProperties: 1, maxProperties: 1 } };
}

let ajv: Ajv | undefined;

export function parse<T>(shape: Shape<T>, value: unknown): T {
  ajv ??= new Ajv({ meta: false, validateSchema: false });
  shape.validate ??= ajv.compile<T>(shape.schema);
  if (shape.validate(value)) return value;
  throw invalid(complaintOf(shape.validate));
}

export function complaintOf({ errors }: ValidateFunction): string {
  return (errors ?? [])
    .map(({ instancePath, message, params }) => `body${instancePath} ${message ?? ''} ${JSON.stringify(params)}`)
    .join('; ');
}
