/**
 * The earliest time at which the reconcile behind a write that is sent `now` can have begun. A reconcile takes at most `reconcileMs`,
 * not counting `stalls`: the periods `{from, to}`, in order of their end, in which the agent was kept waiting.
 */
export function reconcileBegan(now, reconcileMs, stalls) {
  return stalls.reduceRight(
    (began, { from, to }) => (to >= began ? Math.min(began, from - reconcileMs) : began),
    now - reconcileMs,
  );
}
