// A row names exactly the rules that fire, and the end of the field path of the first. All verdicts are model-labelled.
const row = (expect) => (rules, field, name, request) => ({
  name,
  expect,
  rules: [rules].flat(),
  field,
  ...(request.kind ? { object: request } : request),
});

export const deny = row('deny');
export const warn = row('warn');
/** A case that has to pass, and that comes close to breaking `rule`. */
export const passes = (rule, name, request) => ({ ...allow(name, request), passes: rule });
export const allow = (name, request) => row('allow')([], undefined, name, request);
