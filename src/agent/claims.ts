// When two clusters have one load balancer in their status, the first keeps it.
import { keyText, type ObjectKey } from '../model/object.ts';
import type { IbmCluster, Resource } from '../model/read.ts';
import type { Ledger } from './ledger.ts';

export class Claims {
  readonly #claimants = new Map<string, Map<string, IbmCluster>>();

  constructor(private readonly ledgerOf: (key: ObjectKey) => Ledger) {}

  track(now: Resource | undefined, before?: Resource): void {
    if (before?.type === 'ibm-cluster') {
      for (const id of idsOf(before)) {
        this.#claimants.get(id)?.delete(keyText(before));
        if (this.#claimants.get(id)?.size === 0) this.#claimants.delete(id);
      }
    }
    if (now?.type === 'ibm-cluster') {
      for (const id of idsOf(now)) {
        this.#claimants.set(id, (this.#claimants.get(id) ?? new Map<string, IbmCluster>()).set(keyText(now), now));
      }
    }
  }

  /** One that manages it already comes first, and then the older: both outlast a restart. */
  heldByAnother(id: string, key: ObjectKey): boolean {
    const rank = (cluster: IbmCluster): string => {
      const manages = this.ledgerOf(cluster).loadBalancers?.some((entry) => entry.id === id);
      return `${manages ? 0 : 1}${cluster.created}${keyText(cluster)}`;
    };
    const [first] = [...(this.#claimants.get(id)?.values() ?? [])].sort((a, b) => (rank(a) < rank(b) ? -1 : 1));
    return first !== undefined && keyText(first) !== keyText(key);
  }
}

/** An owned cluster's claim is its mark. */
function idsOf({ mode, status }: IbmCluster): string[] {
  return mode === 'own' ? [] : status.loadBalancers.flatMap(({ id }) => id ?? []);
}
