// The region's load balancers. IBM's list takes no filter, so every search has to read all of it.
import type { Clock } from '../../runtime/clock.ts';
import type { LoadBalancerInfo } from '../load-balancer.ts';
import { SharedListing } from '../shared-listing.ts';
import type { IbmApi } from './api.ts';
import { toInfo } from './read.ts';
import type { Named, WireLoadBalancer } from './wire.ts';

/**
 * A listing serves this long for each load balancer past the first page. At IBM's default quota that is no time at
 * all, and in a region of thousands the searches together take about one call a second.
 */
const AGE_PER_ITEM_MS = 10;
const FIRST_PAGE = 100;

/** Its VPC is left empty, as only a subnet tells that. */
export interface Listed extends LoadBalancerInfo {
  poolIds: Named[];
}

function listed(wire: WireLoadBalancer): Listed {
  return { ...toInfo(wire, { id: '', name: '' }), poolIds: (wire.pools ?? []).map(({ id, name }) => ({ id, name })) };
}

export class Directory {
  readonly listing: SharedListing<Listed>;
  /** What we made since the latest listing began. */
  #made: Listed[] = [];
  #size = 0;

  constructor(
    api: IbmApi,
    private readonly clock: Clock,
  ) {
    this.listing = new SharedListing(clock, async () => {
      const covered = new Set(this.#made);
      const items = await api.pages('/load_balancers', listed);
      this.#made = this.#made.filter((item) => !covered.has(item));
      this.#size = items.length;
      return items;
    });
  }

  add(wire: WireLoadBalancer): void {
    this.#made.push(listed(wire));
  }

  async since(notBefore: number): Promise<Listed[]> {
    const affordable = this.clock.now() - Math.max(this.#size - FIRST_PAGE, 0) * AGE_PER_ITEM_MS;
    const items = await this.listing.since(Math.max(notBefore, affordable - 1));
    return [...items, ...this.#made];
  }
}
