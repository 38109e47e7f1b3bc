// Which source has the right to a load balancer that bears no mark of ours.
import type { LoadBalancerInfo } from '../../cloud/load-balancer.ts';
import { keyText, type ObjectKey } from '../../model/object.ts';
import type { Resource } from '../../model/read.ts';
import { sourceOf, type LoadBalancerSync } from '../../model/sync.ts';

/** `second`: another source had it first. `contested`: several claim it, and their order is not known. */
export type ClaimRank = 'first' | 'second' | 'contested';

type Index = Map<string, Set<string>>;

export class Claims {
  /** By id or host name: the objects that show the load balancer in their status. */
  readonly #published: Index = new Map();
  /** By id: the sources whose LoadBalancerSync records it. Only the first claim is ever recorded. */
  readonly #recorded: Index = new Map();

  trackResource(now: Resource | undefined, before?: Resource): void {
    if (before) update(this.#published, publishedBy(before), before, false);
    if (now) update(this.#published, publishedBy(now), now, true);
  }

  trackSync(now: LoadBalancerSync | undefined, before?: LoadBalancerSync): void {
    const ids = ({ spec }: LoadBalancerSync): string[] => spec.loadBalancers?.map(({ id }) => id) ?? [];
    if (before) update(this.#recorded, ids(before), sourceOf(before), false);
    if (now) update(this.#recorded, ids(now), sourceOf(now), true);
  }

  rank({ id, hostname }: Pick<LoadBalancerInfo, 'id' | 'hostname'>, source: ObjectKey): ClaimRank {
    const key = keyText(source);
    const recorded = this.#recorded.get(id);
    if (recorded) return !recorded.has(key) ? 'second' : recorded.size === 1 ? 'first' : 'contested';
    const publishers = [...(this.#published.get(id) ?? []), ...(this.#published.get(hostname) ?? [])];
    return publishers.every((other) => other === key) ? 'first' : 'contested';
  }
}

/** An owned cluster needs no claim, as its load balancers bear its mark. */
function publishedBy(resource: Resource): string[] {
  if (resource.type === 'service') return resource.ingress.flatMap(({ hostname }) => hostname ?? []);
  if (resource.type !== 'ibm-cluster' || resource.mode === 'own') return [];
  return resource.status.loadBalancers.flatMap(({ id }) => id ?? []);
}

function update(index: Index, names: string[], source: ObjectKey, present: boolean): void {
  for (const name of names) {
    const keys = index.get(name) ?? new Set<string>();
    if (present) keys.add(keyText(source));
    else keys.delete(keyText(source));
    if (keys.size > 0) index.set(name, keys);
    else index.delete(name);
  }
}
