import { messageOf } from '../../model/text.ts';
import { CloudError, type CallObserver, type CloudErrorKind } from '../driver.ts';
import { retryAfterMs, type Gate } from '../limiter.ts';
import { vpcUrl, type IbmEndpoints } from './endpoints.ts';

type Query = Record<string, string>;

export interface IbmRequest {
  method: string;
  url: string;
  query: Query;
  headers: Record<string, string>;
  body?: unknown;
}

export interface IbmReply {
  status: number;
  headers: Record<string, string | undefined>;
  body: unknown;
}

/** Authenticates and sends. It throws only when no reply came. */
export interface IbmTransport {
  send(request: IbmRequest): Promise<IbmReply>;
  accountId(): Promise<string>;
}

/** The date pins the meaning of every field that wire.ts names. */
const VERSION = { version: '2026-03-24', generation: '2' };
const LARGEST_PAGE = '100';
const LOCK_CODES = ['load_balancer_update_conflict', 'load_balancer_delete_conflict'];
const ID = /^[\w-]{1,128}$/;

/** Builds a path. Some ids come from users' objects, and none of them may lead to another resource. */
export function path(parts: TemplateStringsArray, ...ids: string[]): string {
  const odd = ids.find((id) => !ID.test(id));
  if (odd !== undefined) throw new CloudError('refused', `${JSON.stringify(odd)} is not an IBM Cloud id`, 404);
  return String.raw(parts, ...ids);
}

export function isNotFound(error: unknown): boolean {
  return error instanceof CloudError && error.status === 404;
}

/** Undefined in place of a 404. */
export async function ifFound<T>(call: () => Promise<T>): Promise<T | undefined> {
  try {
    return await call();
  } catch (error) {
    if (isNotFound(error)) return undefined;
    throw error;
  }
}

function errorOf({ status, body, headers }: IbmReply): CloudError {
  // A CDN fronts the API, so the body may be anything.
  const first = (body as { errors?: { code?: string; message?: string }[] } | null | undefined)?.errors?.[0];
  const locked = status === 412 || LOCK_CODES.includes(first?.code ?? '');
  const passing = status === 408 || status === 429 || status >= 500;
  const kind: CloudErrorKind = locked ? 'busy' : passing ? 'unavailable' : 'refused';
  const detail = first ? ` ${first.code ?? ''}: ${first.message ?? ''}` : '';
  const error = new CloudError(kind, `IBM Cloud answered ${status}${detail}`, status, headers['x-request-id']);
  return Object.assign(error, { retryAfterMs: retryAfterMs(headers) });
}

/** The VPC API of one region. Every failure is a CloudError. */
export class IbmApi {
  readonly #base: string;
  #gate: Gate = (_write, send) => send();

  constructor(
    private readonly transport: IbmTransport,
    private readonly endpoints: IbmEndpoints,
    private readonly region: string,
    private readonly observe: CallObserver,
  ) {
    this.#base = vpcUrl(endpoints, region);
  }

  /** The same API, with every call made through `gate`. */
  through(gate: Gate): IbmApi {
    const api = new IbmApi(this.transport, this.endpoints, this.region, this.observe);
    api.#gate = gate;
    return api;
  }

  async get<T>(path: string, query: Query = {}): Promise<T> {
    const { body } = await this.#vpc('GET', path, { query });
    if (typeof body !== 'object' || body === null) throw new CloudError('unavailable', 'IBM Cloud answered no JSON');
    return body as T;
  }

  /** A collection that comes whole. Its items stand under the last word of its path. */
  async items<T>(path: string): Promise<T[]> {
    return itemsOf<T>(await this.get<object>(path), path);
  }

  /** Every page of a regional collection. `keep` cuts each item down before the next page arrives. */
  async pages<Kept>(path: string, keep: (item: never) => Kept): Promise<Kept[]> {
    const kept: Kept[] = [];
    let start: string | null = null;
    do {
      const query: Query = { limit: LARGEST_PAGE, ...(start ? { start } : {}) };
      const page = await this.get<{ next?: { href: string } }>(path, query);
      kept.push(...itemsOf<never>(page, path).map(keep));
      start = page.next ? new URL(page.next.href).searchParams.get('start') : null;
    } while (start);
    return kept;
  }

  async write<T>(method: 'POST' | 'PUT' | 'PATCH' | 'DELETE', path: string, body?: object): Promise<T> {
    return (await this.#vpc(method, path, { body })).body as T;
  }

  /** A PATCH that holds a list needs the resource's ETag. */
  async patchWithEtag(path: string, body: object): Promise<void> {
    const { headers } = await this.#vpc('GET', path, {});
    await this.#vpc('PATCH', path, { body, headers: { 'If-Match': headers.etag ?? '' } });
  }

  async resourceGroupId(name: string): Promise<string | undefined> {
    const query = { account_id: await this.transport.accountId(), name };
    const url = `${this.endpoints.resourceManager}/v2/resource_groups`;
    const { body } = await this.#call({ method: 'GET', url, query, headers: {} });
    return itemsOf<{ id: string; name: string }>(body, 'resources').find((group) => group.name === name)?.id;
  }

  #vpc(method: string, path: string, { query, body, headers }: Partial<IbmRequest>): Promise<IbmReply> {
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    return this.#call({
      method,
      url: this.#base + path,
      query: { ...VERSION, ...query },
      headers: { ...(body ? { 'Content-Type': type } : {}), ...headers },
      body,
    });
  }

  #call(request: IbmRequest): Promise<IbmReply> {
    const write = request.method !== 'GET';
    return this.#gate(write, () => this.#send(request, write));
  }

  async #send(request: IbmRequest, write: boolean): Promise<IbmReply> {
    const headers = { Accept: 'application/json', ...request.headers };
    const reply = await this.transport.send({ ...request, headers }).catch((error: unknown) => {
      this.observe({ write, status: 0 });
      const lasting = error instanceof CloudError && error.lasting;
      throw Object.assign(new CloudError('unavailable', `Cannot call IBM Cloud: ${messageOf(error)}`), { lasting });
    });
    this.observe({ write, status: reply.status });
    if (reply.status < 200 || reply.status > 299) throw errorOf(reply);
    return reply;
  }
}

/** A reply without its list is a failed read, never an empty list. */
function itemsOf<T>(body: unknown, path: string): T[] {
  const key = path.slice(path.lastIndexOf('/') + 1);
  const items = (body as Record<string, unknown> | null | undefined)?.[key];
  if (!Array.isArray(items)) throw new CloudError('unavailable', `IBM Cloud answered without a list of ${key}`);
  return items as T[];
}
