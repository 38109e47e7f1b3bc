import { DEFAULT_POLICY, type Policy } from '../rules/policy.ts';
import type { Log } from '../telemetry/log.ts';
import type { RuleOptions } from './rule-options.ts';

export function loadPolicy(options: RuleOptions): Promise<Policy> {
  return Promise.resolve({ ...DEFAULT_POLICY, warnOnly: options.warnOnly === true });
}

export async function watchPolicy(options: RuleOptions, _log: Log, _signal: AbortSignal): Promise<() => Policy> {
  const policy = await loadPolicy(options);
  return () => policy;
}
