import { setFlagsFromString } from 'node:v8';

/** How far the old generation may outgrow its live data before the next collection. V8 allows up to 300. */
const OLD_GROWTH_PERCENT = 40;

/**
 * Keeps a long-running process near the size of its live data. V8's size limits can be set only before it starts, so
 * this steers how the heap grows, which cannot run it out of memory.
 */
export function keepHeapSmall(): void {
  setFlagsFromString(`--heap-growing-percent=${OLD_GROWTH_PERCENT}`);
}
