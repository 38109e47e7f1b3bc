import type { KubeObject } from '../model/object.ts';

/** A collection, or with `name` one object. Without a namespace: all namespaces, or a cluster-scoped kind. */
export interface Ref {
  apiVersion: string;
  plural: string;
  namespace?: string;
  name?: string;
}

export interface CallOptions {
  signal?: AbortSignal;
  /** Replaces the default deadline of the call. */
  timeoutMs?: number;
}

export interface ListOptions extends Selectors, CallOptions {
  /** Has the server leave out all but `metadata`. */
  metadataOnly?: boolean;
  /** Has the server answer a list from its watch cache, which is many times faster and may be a moment behind. */
  cached?: boolean;
}

export interface Selectors {
  labelSelector?: string;
  fieldSelector?: string;
}

export interface WatchOptions extends ListOptions {
  /** From a list or an earlier event. Some servers refuse a watch without one. */
  resourceVersion: string;
  /** The watch fails when nothing at all has arrived for this long. */
  stallMs?: number;
}

export interface Page {
  items: KubeObject[];
  resourceVersion: string;
}

export interface WatchEvent {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: KubeObject;
}

/** The Kubernetes API as plain JSON. A refusal throws an ApiError; any other error leaves a write's outcome unknown. */
export interface KubeClient {
  /** Undefined when there is no such object. */
  get(ref: Ref, options?: CallOptions): Promise<KubeObject | undefined>;
  /** One consistent snapshot, a page at a time. Every item has its `apiVersion` and `kind`. */
  list(ref: Ref, options?: ListOptions): AsyncIterable<Page>;
  create(ref: Ref, object: object, options?: CallOptions): Promise<KubeObject>;
  /** Sends a create through admission and stores nothing. Resolves with the Warning headers, as one text. */
  dryRunCreate(ref: Ref, object: object): Promise<string>;
  update(ref: Ref, object: object, options?: CallOptions): Promise<KubeObject>;
  /** An object is sent as a merge patch, an array as a JSON patch. */
  patch(ref: Ref, patch: object, options?: CallOptions & { subresource?: 'status' }): Promise<KubeObject>;
  /** Succeeds when the object is already gone. With `uid`, another object of that name gives 409. */
  delete(ref: Ref, options?: CallOptions & { uid?: string }): Promise<void>;
  /** Ends when the server closes the watch. An ERROR event is thrown as an ApiError. */
  watch(ref: Ref, options: WatchOptions): AsyncIterable<WatchEvent>;
  /** The discovery document of a group (`apps`) or of one version (`apps/v1`). Undefined when it is not served. */
  discover(groupOrVersion: string, options?: CallOptions): Promise<unknown>;
}

export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}
