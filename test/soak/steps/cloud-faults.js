const HIT_FEW_CALLS = ['conflict', 'lostReply', 'tokenError'];
const HIT_EVERY_CALL = ['throttle', 'serverError', 'nonJsonError', 'hang'];

/** A step that sets new fault rates. A reconcile reads many times for each write, so a fault that leaves reads alone may be far likelier. */
export const changeCloudFaults =
  (fixed) =>
  ({ random, recorder }) => {
    const some = (names, most) =>
      names.filter(() => random.chance(0.4)).map((name) => [name, Number((random.next() * most).toFixed(3))]);
    const rates = { ...Object.fromEntries([...some(HIT_FEW_CALLS, 0.6), ...some(HIT_EVERY_CALL, 0.03)]), ...fixed };
    recorder.setFaults(rates);
    return JSON.stringify(rates);
  };
