// The V8 flags that lbwarden sets. docs/internals/performance.md says what each is worth.
import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

/**
 * It doubles, so this stops it at 16 MiB. Much smaller, and its collections cost a sixth of the throughput; at 32 MiB,
 * a fleet-sized cache costs a third.
 */
const YOUNG_GROWS_BELOW_BYTES = 12 * 1024 * 1024;
/** How far the old generation may outgrow its live data before the next collection. V8 allows up to 300. */
const OLD_GROWTH_PERCENT = 40;

/**
 * Keeps a long-running process near the size of its live data; left alone, V8 doubles the peak at fleet size. Its size
 * limits can be set only before it starts, so this steers how the heap grows, which cannot run it out of memory.
 */
export function keepHeapSmall(): void {
  setFlagsFromString(`--heap-growing-percent=${OLD_GROWTH_PERCENT}`);
  let mayGrow = true;
  // After each collection, not once: V8 shrinks the young generation of an idle process, and it must grow back.
  new PerformanceObserver(() => {
    const young = getHeapSpaceStatistics().find((space) => space.space_name === 'new_space');
    const small = (young?.space_size ?? 0) < YOUNG_GROWS_BELOW_BYTES;
    if (small !== mayGrow) setFlagsFromString(`--semi-space-growth-factor=${small ? 2 : 1}`);
    mayGrow = small;
  }).observe({ type: 'gc' });
}

/**
 * For a command that ends within seconds and keeps most of what it reads. With V8's defaults, compiling takes as much
 * CPU time as the work, and the young generation is collected many times before it has grown.
 */
export function tuneForShortRun(): void {
  setFlagsFromString('--max-inlined-bytecode-size-cumulative=100');
  setFlagsFromString('--semi-space-growth-factor=16');
}
