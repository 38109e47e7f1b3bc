import { setFlagsFromString } from 'node:v8';

/**
 * Keeps a long-running process near the size of its live data. Left alone, V8 grows its young generation to tens of
 * MiB and lets the old one quadruple between collections, which doubles the peak at fleet size and gains no speed.
 * These two flags, unlike the size limits, take effect in a running process; neither can make it run out of memory.
 */
export function keepHeapSmall(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--heap-growing-percent=40');
}
