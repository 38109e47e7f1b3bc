/**
 * A request that breaks `rule`, and the same request after following the rule's advice. `build` makes an object or a
 * whole request from the one value that differs. All verdicts are model-labelled.
 */
export function fix(rule, build, broken, fixed) {
  const request = (value) => {
    const built = build(value);
    return built.kind ? { object: built } : built;
  };
  return { rule, broken: request(broken), fixed: request(fixed) };
}

/** For a pair that is written out in full. */
export const same = (it) => it;
export const audited = (object, ...given) => ({ audit: true, given, object });
