import type { Clock } from '../../runtime/clock.ts';
import { SharedListing } from '../shared-listing.ts';
import type { Api } from './api.ts';

export interface Indexed {
  arn: string;
  mark: string | undefined;
  hostname?: string;
}

/**
 * Finds resources by mark, which AWS cannot do. It knows what a shared listing held and what this process has made or
 * seen since. That only tells where to look: callers read each resource afresh.
 */
export class MarkIndex<T extends { mark: string | undefined }> {
  readonly listing: SharedListing<Indexed>;
  readonly #seen = new Map<string, string>();

  constructor(
    clock: Clock,
    list: () => Promise<Indexed[]>,
    private readonly readAfresh: (api: Api, arn: string) => Promise<T | undefined>,
  ) {
    this.listing = new SharedListing(clock, list);
  }

  remember(arn: string, mark: string): void {
    this.#seen.set(arn, mark);
  }

  async find(api: Api, prefix: string, notBefore: number, except: string[] = []): Promise<T[]> {
    const listed = (await this.listing.since(notBefore)).map(({ arn, mark }) => [arn, mark] as const);
    const arns = new Set([...listed, ...this.#seen].filter(([, mark]) => mark?.startsWith(prefix)).map(([arn]) => arn));
    const found: T[] = [];
    for (const arn of arns) {
      if (except.includes(arn)) continue;
      const item = await this.readAfresh(api, arn);
      if (item?.mark?.startsWith(prefix)) found.push(item);
      else this.#seen.delete(arn);
    }
    return found;
  }
}
