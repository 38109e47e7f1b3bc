// A second opinion on requests and replies, from a JSON Schema of the real API that the user supplies.
import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { routeOf } from './operation.ts';
import { Refusal } from './refusal.ts';
import { complaintOf } from './shape.ts';

interface Described {
  method: string;
  path: string;
  status: number;
  request: string | null;
  response: string | null;
}

export class SchemaCheck {
  static readonly #byFile = new Map<string, SchemaCheck>();
  readonly #ajv = new Ajv({ keywords: ['operations'], validateSchema: false, inlineRefs: false });
  readonly #operations: Map<string, Described>;

  /** Each file is read and compiled once in a process. */
  static of(file: string): SchemaCheck {
    const check = this.#byFile.get(file) ?? new SchemaCheck(file);
    this.#byFile.set(file, check);
    return check;
  }

  private constructor(file: string) {
    const schema = JSON.parse(readFileSync(file, 'utf8')) as { operations: Record<string, Described> };
    this.#ajv.addSchema(schema, 'api');
    const operations = Object.values(schema.operations);
    this.#operations = new Map(operations.map((each) => [routeOf(each.method, each.path).route, each]));
  }

  request(route: string, body: unknown): void {
    const complaint = this.#complaint(this.#operations.get(route)?.request, body);
    if (complaint) throw new Refusal(400, 'schema_mismatch', `The request breaks the schema: ${complaint}`);
  }

  reply(route: string, status: number, body: unknown): void {
    const operation = this.#operations.get(route);
    const complaint = operation?.status === status ? this.#complaint(operation.response, body) : `status ${status}`;
    if (complaint) throw new Refusal(500, 'schema_mismatch', `The simulator's reply breaks the schema: ${complaint}`);
  }

  #complaint(pointer: string | null | undefined, body: unknown): string | undefined {
    if (!pointer) return body === undefined ? undefined : 'there must be no body';
    const validate = this.#ajv.getSchema(`api${pointer}`);
    if (!validate) return `${pointer} is not defined`;
    return validate(body) === true ? undefined : complaintOf(validate);
  }
}
