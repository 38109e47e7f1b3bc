import type { Attributes } from '../load-balancer.ts';
import { isMark } from '../../model/mark.ts';
import type { Api } from './api.ts';
import { refusal, unless } from './errors.ts';

// Users' clouds hold these two for good: never rename them.
export const MARK_TAG = 'lbwarden.dev/mark';
export const POOL_TAG = 'lbwarden.dev/pool';
/** The most that DescribeTags takes. */
const BATCH_SIZE = 20;

/** AWS's form of both tags and attributes. */
interface Pair {
  Key: string | undefined;
  Value?: string;
}

export function toPairs(record: Attributes): { Key: string; Value: string }[] {
  return Object.entries(record).map(([Key, Value]) => ({ Key, Value }));
}

export function fromPairs(pairs: Partial<Pair>[] = []): Attributes {
  return Object.fromEntries(pairs.map(({ Key = '', Value = '' }) => [Key, Value]));
}

export function markIn(tags: Attributes | undefined): string | undefined {
  const mark = tags?.[MARK_TAG];
  return mark !== undefined && isMark(mark) ? mark : undefined;
}

/** A user who could set the mark could give a load balancer away, or pass one off as another cluster's. */
export function checkUserTags(tags: Attributes): void {
  const reserved = [MARK_TAG, POOL_TAG].find((key) => key in tags);
  if (reserved) throw refusal(`The tag ${reserved} is lbwarden's own; remove it from additionalTags`);
}

/** The tags of each resource that still exists. */
export async function readTags(api: Api, arns: string[], batchSize = BATCH_SIZE): Promise<Map<string, Attributes>> {
  const tags = new Map<string, Attributes>();
  for (let start = 0; start < arns.length; start += batchSize) {
    const batch = arns.slice(start, start + batchSize);
    const reply = await unless(
      api('describeTags', { ResourceArns: batch }),
      'LoadBalancerNotFound',
      'TargetGroupNotFound',
    );
    for (const { ResourceArn = '', Tags } of reply?.TagDescriptions ?? []) tags.set(ResourceArn, fromPairs(Tags));
    // One resource that has just been deleted fails its whole batch.
    if (!reply && batch.length > 1) for (const entry of await readTags(api, batch, 1)) tags.set(...entry);
  }
  return tags;
}
