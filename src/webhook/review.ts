import { Ajv } from 'ajv';
import type { KubeObject } from '../model/object.ts';
import { nestsDeeperThan } from './nesting.ts';

/** A write is at most 3 MiB, and an update's review holds the object twice. */
export const MAX_REVIEW_BYTES = 7 * 1024 * 1024;
/** Real objects nest some 30 deep. Code that recurses over an object runs out of stack at several thousand. */
export const MAX_DEPTH = 500;

export const REVIEW_TYPE = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview' } as const;

export interface Review {
  uid: string;
  operation: 'CREATE' | 'UPDATE' | 'DELETE' | 'CONNECT';
  kind: string;
  namespace: string;
  /** Empty on a create with `generateName`. */
  name: string;
  user: string | undefined;
  groups: readonly string[] | undefined;
  dryRun: boolean;
  /** Both are absent when there is nothing to evaluate: a subresource, or a CONNECT. */
  object: KubeObject | undefined;
  oldObject: KubeObject | undefined;
}

/** The sender's fault, with the HTTP status that says so. */
export class RefusedReview extends Error {
  constructor(
    message: string,
    readonly status = 400,
  ) {
    super(message);
  }
}

interface Request {
  uid: string;
  operation: Review['operation'];
  kind: { group?: string; version: string; kind: string };
  subResource?: string;
  namespace?: string;
  name?: string;
  userInfo?: { username?: string; groups?: string[] | null };
  dryRun?: boolean | null;
  object?: Record<string, unknown> | null;
  oldObject?: Record<string, unknown> | null;
}

const TEXT = { type: 'string' };
const ajv = new Ajv({ allowUnionTypes: true, meta: false, validateSchema: false });
const isReview = ajv.compile<{ request: Request }>({
  type: 'object',
  required: ['apiVersion', 'kind', 'request'],
  properties: {
    apiVersion: { const: REVIEW_TYPE.apiVersion },
    kind: { const: REVIEW_TYPE.kind },
    request: {
      type: 'object',
      required: ['uid', 'operation', 'kind'],
      properties: {
        uid: TEXT,
        operation: { enum: ['CREATE', 'UPDATE', 'DELETE', 'CONNECT'] },
        kind: { type: 'object', required: ['version', 'kind'], properties: { group: TEXT, version: TEXT, kind: TEXT } },
        subResource: TEXT,
        namespace: TEXT,
        name: TEXT,
        userInfo: { type: 'object', properties: { username: TEXT, groups: { type: ['array', 'null'], items: TEXT } } },
        dryRun: { type: ['boolean', 'null'] },
        object: { type: ['object', 'null'] },
        oldObject: { type: ['object', 'null'] },
      },
    },
  },
});

/** Checks the envelope alone: what is inside the objects is for the rules to check. Throws RefusedReview. */
export function readReview(body: string): Review {
  const review = parse(body);
  if (!isReview(review)) throw new RefusedReview(ajv.errorsText(isReview.errors, { dataVar: 'review' }));
  const { request } = review;
  const { uid, operation, namespace = '', name = '' } = request;
  const evaluated = !request.subResource && operation !== 'CONNECT';
  return {
    uid,
    operation,
    kind: request.kind.kind,
    namespace,
    name,
    user: request.userInfo?.username,
    groups: request.userInfo?.groups ?? undefined,
    dryRun: request.dryRun ?? false,
    object: evaluated && operation !== 'DELETE' ? objectOf(request, 'object') : undefined,
    oldObject: evaluated && operation !== 'CREATE' ? objectOf(request, 'oldObject') : undefined,
  };
}

/** The request, not the object, is the authority on type and namespace. */
function objectOf(request: Request, field: 'object' | 'oldObject'): KubeObject {
  const object = request[field];
  if (!object) throw new RefusedReview(`review/request must have ${field} on ${request.operation}`);
  const { group, version, kind } = request.kind;
  object.apiVersion = group ? `${group}/${version}` : version;
  object.kind = kind;
  const metadata = typeof object.metadata === 'object' && object.metadata ? object.metadata : (object.metadata = {});
  if (request.namespace) (metadata as KubeObject['metadata']).namespace = request.namespace;
  return object as unknown as KubeObject;
}

function parse(body: string): unknown {
  if (nestsDeeperThan(MAX_DEPTH, body)) throw new RefusedReview(`the review nests deeper than ${MAX_DEPTH} levels`);
  try {
    return JSON.parse(body);
  } catch {
    throw new RefusedReview('the review is not JSON');
  }
}
