export type Mode = 'enforce' | 'warn' | 'off';

export interface Policy {
  warnOnly: boolean;
}

export const DEFAULT_POLICY: Policy = { warnOnly: false };
