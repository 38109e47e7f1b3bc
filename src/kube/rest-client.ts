import { json } from 'node:stream/consumers';
import type { KubeObject } from '../model/object.ts';
import { systemClock } from '../runtime/clock.ts';
import { ApiError, hasStatus } from './client.ts';
import type { KubeClient, ListOptions, Ref, WatchEvent, WatchOptions } from './client.ts';
import { Deadline } from './deadline.ts';
import type { Call, Transport } from './transport.ts';

/** A write may pass through several webhooks of 10 s each. */
const CALL_TIMEOUT_MS = 30_000;
/** A page is in memory twice, as text and parsed. 200 objects keep that to a few MiB. */
const PAGE_SIZE = 200;
/** A watch that is silent for this long has a dead connection. It bounds how stale a cache can grow unnoticed. */
const STALL_MS = 150_000;
/** Names the field manager of our writes too. */
const USER_AGENT = 'lbwarden';

interface List {
  kind: string;
  metadata: { resourceVersion: string; continue?: string };
  items: KubeObject[] | null;
}

type WireEvent = WatchEvent | { type: 'ERROR'; object: { code: number; message: string } };

export function createRestClient(transport: Transport): KubeClient {
  async function call<T>(method: Call['method'], path: string, options: ListOptions = {}, body?: object): Promise<T> {
    const { timeoutMs = CALL_TIMEOUT_MS } = options;
    const deadline = new Deadline(timeoutMs, options.signal);
    const headers = {
      ...headersOf(options, 'PartialObjectMetadataList'),
      ...(body && { 'content-type': contentType(method, body) }),
    };
    try {
      const { signal } = deadline;
      return (await json(await transport({ method, path, headers, body: body && JSON.stringify(body), signal }))) as T;
    } catch (error) {
      if (!deadline.expired) throw error;
      throw new Error(`the API server did not answer ${method} ${path} within ${timeoutMs} ms`, { cause: error });
    } finally {
      deadline.clear();
    }
  }

  return {
    get: async (ref, options) => unlessMissing(call('GET', pathOf(ref), options)),
    create: async (ref, object, options) => call('POST', pathOf({ ...ref, name: undefined }), options, object),
    async dryRunCreate(ref, object) {
      const path = pathOf({ ...ref, name: undefined }) + queryOf({ dryRun: 'All', fieldValidation: 'Ignore' });
      const headers = { ...headersOf({}, ''), 'content-type': contentType('POST', object) };
      const signal = AbortSignal.timeout(2 * CALL_TIMEOUT_MS);
      const response = await transport({ method: 'POST', path, headers, body: JSON.stringify(object), signal });
      await json(response);
      return response.headers.warning ?? '';
    },
    update: async (ref, object, options) => call('PUT', pathOf(ref), options, object),
    patch: async (ref, patch, options) =>
      call('PATCH', pathOf(ref) + (options?.subresource ? `/${options.subresource}` : ''), options, patch),
    async delete(ref, options) {
      // Without a name this would delete the whole collection.
      if (!ref.name) throw new Error(`cannot delete one of ${ref.plural} without its name`);
      await unlessMissing(call('DELETE', pathOf(ref), options, { preconditions: { uid: options?.uid } }));
    },
    discover: (groupOrVersion, options) => unlessMissing(call('GET', `/apis/${groupOrVersion}`, options)),
    watch: (ref, options) => watch(transport, ref, options),
    async *list(ref, options = {}) {
      const { labelSelector, fieldSelector, cached } = options;
      let next: string | undefined;
      do {
        const resourceVersion = cached && !next ? '0' : undefined;
        const query = queryOf({ labelSelector, fieldSelector, resourceVersion, limit: PAGE_SIZE, continue: next });
        const list = await call<List>('GET', pathOf(ref) + query, options);
        // The items of a built-in kind come without their type.
        const type = { apiVersion: ref.apiVersion, kind: list.kind.replace(/List$/, '') };
        const items = (list.items ?? []).map((item) => Object.assign(item, type));
        next = list.metadata.continue;
        yield { items, resourceVersion: list.metadata.resourceVersion };
      } while (next);
    },
  };
}

async function* watch(transport: Transport, ref: Ref, options: WatchOptions): AsyncGenerator<WatchEvent> {
  const { labelSelector, fieldSelector, resourceVersion, stallMs = STALL_MS } = options;
  // The server owes a quiet kind no bookmark, so it is asked to end the watch well before silence counts as a fault.
  const timeoutSeconds = Math.ceil(systemClock.jitter(stallMs / 2) / 1000);
  const lifetime = { watch: 'true', allowWatchBookmarks: 'true', timeoutSeconds };
  const path = pathOf(ref) + queryOf({ ...lifetime, labelSelector, fieldSelector, resourceVersion });
  const deadline = new Deadline(Math.min(stallMs, CALL_TIMEOUT_MS), options.signal);
  try {
    const headers = headersOf(options, 'PartialObjectMetadata');
    const response = await transport({ method: 'GET', path, headers, signal: deadline.signal });
    deadline.reset(stallMs);
    // Not `readline`: it reads ahead without bound, and also splits at U+2028.
    let unfinished = '';
    for await (const chunk of response.setEncoding('utf8') as AsyncIterable<string>) {
      deadline.reset(stallMs);
      const lines = chunk.split('\n');
      lines[0] = unfinished + (lines[0] ?? '');
      unfinished = lines.pop() ?? '';
      for (const line of lines) yield eventOf(line);
    }
  } catch (error) {
    throw deadline.expired ? new Error(`the watch of ${ref.plural} fell silent`, { cause: error }) : error;
  } finally {
    deadline.clear();
  }
}

function eventOf(line: string): WatchEvent {
  const event = JSON.parse(line) as WireEvent;
  if (event.type === 'ERROR') throw new ApiError(event.object.code, event.object.message);
  return event;
}

async function unlessMissing<T>(reply: Promise<T>): Promise<T | undefined> {
  try {
    return await reply;
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  }
}

function pathOf({ apiVersion, plural, namespace, name }: Ref): string {
  const root = apiVersion.includes('/') ? '/apis' : '/api';
  const scope = namespace ? `/namespaces/${segment(namespace)}` : '';
  return `${root}/${apiVersion}${scope}/${plural}${name ? `/${segment(name)}` : ''}`;
}

/** Names come from users' objects, and a URL gives dots a meaning that escaping does not take away. */
function segment(name: string): string {
  if (name === '.' || name === '..') throw new Error(`"${name}" is not the name of an object`);
  return encodeURIComponent(name);
}

function queryOf(parameters: Record<string, string | number | undefined>): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) if (value) query.set(name, String(value));
  return `?${query.toString()}`;
}

function headersOf({ metadataOnly }: ListOptions, slimKind: string): Record<string, string> {
  const accept = metadataOnly ? `application/json;as=${slimKind};g=meta.k8s.io;v=v1` : 'application/json';
  return { 'user-agent': USER_AGENT, accept };
}

function contentType(method: Call['method'], body: object): string {
  if (method !== 'PATCH') return 'application/json';
  return Array.isArray(body) ? 'application/json-patch+json' : 'application/merge-patch+json';
}
