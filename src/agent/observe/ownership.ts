// Proves whose a load balancer is. No message names the other source, which may be another tenant's.
import type { LoadBalancerInfo } from '../../cloud/load-balancer.ts';
import { refersTo } from '../../desired/load-balancer.ts';
import { installationPartOf, markOf } from '../../model/mark.ts';
import type { Reason } from '../../model/sync.ts';
import type { SyncRequest } from '../request.ts';
import type { Claims } from './claims.ts';

/** Picks, by slot, those of `candidates` that bear this source's marks and are provably its own. */
export function ownedBySlot(
  request: SyncRequest,
  candidates: LoadBalancerInfo[],
  claims: Claims,
): Map<string, LoadBalancerInfo> {
  const { source, desired, managed, markPrefix } = request;
  const remembered = managed.loadBalancers ?? [];
  // An IBM cluster's slots are its load balancers' names, so one that has left the spec still shows its own.
  const slots = new Set([
    ...[...desired.loadBalancers, ...remembered].map(({ slot }) => slot),
    ...(desired.otherSlots ?? []),
    ...candidates.map(({ name }) => name),
  ]);
  // A mark is a security group, which somebody may also have attached to a load balancer of their own.
  const isUnclaimed = (it: LoadBalancerInfo): boolean =>
    !hasOtherMark(it, markPrefix) && claims.rank(it, source) === 'first';
  const isPublished = (it: LoadBalancerInfo): boolean =>
    it.hostname === (desired.hostname ?? desired.endpoint?.published) && !hasOtherMark(it, markPrefix);
  const owned = new Map<string, LoadBalancerInfo>();
  for (const slot of slots) {
    const mark = markOf(markPrefix, slot);
    const marked = candidates.filter(({ marks }) => marks.includes(mark));
    const id = remembered.find((entry) => entry.slot === slot)?.id;
    const name = desired.loadBalancers.find((it) => it.slot === slot)?.name ?? slot;
    const unclaimed = id === undefined ? marked.filter(isUnclaimed) : [];
    const found =
      marked.find((it) => it.id === id) ??
      marked.find(isPublished) ??
      marked.find((it) => it.name === name && claims.rank(it, source) !== 'second') ??
      (unclaimed.length === 1 ? unclaimed[0] : undefined);
    if (found) owned.set(slot, found);
  }
  // The published host name proves one whose slot is no longer known. Its mark then stands for the slot.
  const published = candidates.find((it) => isPublished(it) && ![...owned.values()].some(({ id }) => id === it.id));
  if (published?.marks[0]) owned.set(published.marks[0], published);
  return owned;
}

/**
 * The slots whose load balancer may be one of `candidates`, though that cannot be proved while another object claims it
 * as well. Creating another could duplicate it, and finishing a deletion could leak it.
 */
export function contestedSlots(
  { source, desired, managed, markPrefix }: SyncRequest,
  candidates: LoadBalancerInfo[],
  claims: Claims,
): Map<string, Reason> {
  const contested = candidates.filter((it) => !hasOtherMark(it, markPrefix) && claims.rank(it, source) === 'contested');
  const unrecorded = desired.loadBalancers.filter(({ slot }) => !managed.loadBalancers?.some((it) => it.slot === slot));
  return new Map(
    unrecorded.flatMap(({ slot }) => {
      const found = contested.find(({ marks }) => marks.includes(markOf(markPrefix, slot)));
      if (!found) return [];
      const message = `Load balancer ${found.name} bears this source's mark, but another object also claims it; remove it from that object, or run \`lbwarden release\` on this one`;
      return [[slot, { reason: 'NotProven', message }]];
    }),
  );
}

function hasOtherMark({ marks }: LoadBalancerInfo, markPrefix: string): boolean {
  return marks.some((mark) => !mark.startsWith(markPrefix));
}

/** It bears marks, but none of this installation. If this source used it, the installation's name has changed. */
export function isOfOtherInstallation({ marks }: LoadBalancerInfo, markPrefix: string): boolean {
  return marks.length > 0 && marks.every((mark) => installationPartOf(mark) !== installationPartOf(markPrefix));
}

/** Undefined when a load balancer in the provider's status is provably this cluster's. */
export function whyNotProven(
  request: SyncRequest,
  name: string,
  found: LoadBalancerInfo,
  claims: Claims,
): Reason | undefined {
  if (hasOtherMark(found, request.markPrefix)) {
    return { reason: 'Conflict', message: `Load balancer ${name} bears the mark of another source` };
  }
  const vpc = request.desired.provider?.vpc;
  if (!vpc || !refersTo(vpc, { id: found.vpcId, name: found.vpcName ?? '' })) {
    return { reason: 'NotProven', message: `Load balancer ${name} is not in a VPC that the cluster names` };
  }
  const rank = claims.rank(found, request.source);
  if (rank === 'first') return undefined;
  const message =
    rank === 'second'
      ? `Another cluster claimed load balancer ${name} first`
      : `Another object also claims load balancer ${name}, and it is not known which was first; remove it from one of them`;
  return { reason: 'Conflict', message };
}
