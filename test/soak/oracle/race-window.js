/**
 * The earliest time at which the pass behind a write that is sent now can have begun. A pass takes at most `passMs`,
 * not counting `stalls`: the periods `{from, to}`, in order of their end, in which the agent was kept waiting.
 */
export function passBegan(passMs, stalls) {
  return stalls.reduceRight(
    (began, { from, to }) => (to >= began ? Math.min(began, from - passMs) : began),
    Date.now() - passMs,
  );
}
