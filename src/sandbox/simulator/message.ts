import { invalid, type Refusal } from './refusal.ts';

export interface Request {
  method: string;
  /** With its query. */
  path: string;
  headers?: Record<string, string | string[] | undefined>;
  /** The text that was sent, or a value to be sent as JSON. */
  body?: unknown;
}

export interface Reply {
  /** 0 when no reply comes. */
  status: number;
  headers: Record<string, string>;
  /** A JSON value, a string when the body is not JSON, or undefined when there is none. */
  body?: unknown;
  /** How a reply fails to come: the connection stays silent, or is reset. */
  silence?: 'hang' | 'reset';
}

/** A request taken apart. */
export interface Received {
  method: string;
  path: string;
  query: URLSearchParams;
  /** By lower-case name. */
  headers: Map<string, string>;
  text: string;
}

export function receive({ method, path, headers = {}, body = '' }: Request): Received {
  const queryAt = path.includes('?') ? path.indexOf('?') : path.length;
  const given = Object.entries(headers).filter(([, value]) => value !== undefined);
  return {
    method: method.toUpperCase(),
    path: path.slice(0, queryAt),
    query: new URLSearchParams(path.slice(queryAt)),
    headers: new Map(given.map(([name, value]) => [name.toLowerCase(), String(value)])),
    text: typeof body === 'string' ? body : JSON.stringify(body),
  };
}

export function mediaTypeOf({ headers }: Received): string | undefined {
  return headers.get('content-type')?.split(';')[0]?.trim().toLowerCase();
}

export function jsonOf({ text }: Received): unknown {
  try {
    return text === '' ? undefined : JSON.parse(text);
  } catch {
    throw invalid('The body is not JSON.');
  }
}

/** A copy as it would arrive over the wire: it shares nothing with the simulator, and has no undefined fields. */
export function copyOf(value: unknown): unknown {
  return value === undefined ? undefined : JSON.parse(JSON.stringify(value));
}

export function jsonReply(status: number, body: unknown): Reply {
  return { status, headers: body === undefined ? {} : { 'content-type': 'application/json' }, body };
}

export function errorReply({ status, code, message }: Refusal, trace: string): Reply {
  const reply = jsonReply(status, { errors: [{ code, message }], trace });
  reply.headers['x-request-id'] = trace;
  return reply;
}
