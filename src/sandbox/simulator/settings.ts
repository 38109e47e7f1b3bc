import { between, flag, list, object, parse, text, type Value } from './shape.ts';

/** The longest delay that Node's timers take. */
const amount = between(0, 2 ** 31 - 1);
const rate = between(0, 1);

const DEFAULTS = {
  /** Long enough that a client which ignores the lock runs into it, short enough for a demo. */
  lockMs: 200,
  latencyMs: 0,
  tokenLifeSeconds: 3600,
  refuseSecurityGroupDeletion: false,
  holdNewLoadBalancers: false,
  anyInstanceExists: true,
  rejectedApiKeys: [] as string[],
  /** IBM's defaults. */
  quotas: {
    loadBalancers: 50,
    listeners: 10,
    pools: 10,
    members: 50,
    policies: 10,
    policyRules: 10,
    securityGroups: 100,
    securityGroupRules: 250,
  },
  rates: { conflict: 0, throttle: 0, serverError: 0, nonJsonError: 0, hang: 0, lostReply: 0, tokenError: 0 },
};

export type Settings = typeof DEFAULTS & {
  /** Creating and deleting take `lockMs` unless they have times of their own. */
  createMs?: number;
  deleteMs?: number;
  /** How long a second of a health monitor lasts. By default it shrinks with `lockMs`. */
  monitorSecondMs?: number;
  /** The `Retry-After` of every 429, or none if 0. By default half of them say 1. */
  retryAfterSeconds?: number;
};

function each<K extends string, V>(record: Record<K, unknown>, value: V): Record<K, V> {
  return Object.fromEntries(Object.keys(record).map((key) => [key, value])) as Record<K, V>;
}

const settingsPatch = object(
  {},
  {
    lockMs: amount,
    createMs: amount,
    deleteMs: amount,
    monitorSecondMs: amount,
    retryAfterSeconds: amount,
    latencyMs: amount,
    tokenLifeSeconds: amount,
    refuseSecurityGroupDeletion: flag,
    holdNewLoadBalancers: flag,
    anyInstanceExists: flag,
    rejectedApiKeys: list(text),
    quotas: object({}, each(DEFAULTS.quotas, amount)),
    rates: object({}, each(DEFAULTS.rates, rate)),
  },
);
export type SettingsPatch = Value<typeof settingsPatch>;

export function patchSettings(input: unknown, settings: Settings = DEFAULTS): Settings {
  const patch = parse(settingsPatch, input);
  return {
    ...settings,
    ...patch,
    quotas: { ...settings.quotas, ...patch.quotas },
    rates: { ...settings.rates, ...patch.rates },
  };
}
