const HIT_FEW_CALLS = ['conflict', 'lostReply', 'tokenError'];
const HIT_EVERY_CALL = ['throttle', 'serverError', 'nonJsonError', 'hang'];

/** A step that sets new fault rates. A pass reads many times for each write, so what spares reads may be far likelier. */
export const changeCloudFaults =
  (fixed) =>
  ({ random, witness }) => {
    const some = (names, most) =>
      names.filter(() => random.chance(0.4)).map((name) => [name, Number((random.next() * most).toFixed(3))]);
    const rates = { ...Object.fromEntries([...some(HIT_FEW_CALLS, 0.6), ...some(HIT_EVERY_CALL, 0.03)]), ...fixed };
    witness.setFaults(rates);
    return JSON.stringify(rates);
  };
