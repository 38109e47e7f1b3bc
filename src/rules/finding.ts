import type { Installation } from '../desired/state.ts';
import type { Inventory } from '../model/inventory.ts';
import type { ObjectKey } from '../model/object.ts';

export type Severity = 'error' | 'warning';
export type ProviderIdFormat = 'v2' | 'v1' | 'any';

export interface Context {
  inventory: Inventory;
  /** `admission` reports only what a create or update brings in. `audit` reports all. */
  purpose: 'admission' | 'audit';
  providerIdFormat: ProviderIdFormat;
  /** Epoch milliseconds. */
  now: number;
  /** The requesting user and that user's groups, at admission. */
  user?: string;
  groups?: readonly string[];
  /** The agent's settings, where they are known. Custom rules read the default subnets from them. */
  settings?: Installation;
  /** Whether the inventory has listed all machines and nodes. Absent: it has. */
  backendsSynced?: () => boolean;
  /** The objects come from files, where a `${VARIABLE}` is yet to be filled in. */
  offline?: boolean;
  /** Whether the cluster serves route.openshift.io. Undefined where that is not known. */
  routesServed?: boolean;
  /** What the audit of files has found out about the object that is being evaluated. */
  files?: { removed?: boolean; failedPatches?: readonly { field: string; message: string }[] };
}

/** Its texts are one printable line each. */
export interface Finding {
  rule: string;
  severity: Severity;
  field: string;
  message: string;
  fix: string;
  /** An exception in the policy covers it: it neither denies nor warns. `index` is its place in `policy.exceptions`. */
  skipped?: { reason: string; index: number };
  /** It is a warning only because of `warnOnly`, mode `warn` or an override. */
  wouldDeny?: boolean;
  /** A custom rule has no result for the object. */
  unevaluated?: boolean;
  /** Other objects that decide the fault, to be read again before a denial. They may be missing from the inventory. */
  restsOn?: readonly ObjectKey[];
  /** Objects that would cancel the finding if they were paused. They too are read again before a denial. */
  unlessPaused?: readonly ObjectKey[];
}

export function findingText({ rule, field, message, fix }: Finding): string {
  return `[${rule}] ${field}: ${message}; ${fix}`;
}
