// What the clouds accept. A quota is a default that support can raise, so it only ever warns.
import { MAX_IBM_NAME } from './implied.ts';

export type Range = readonly [min: number, max: number];

export const PORTS: Range = [1, 65535];
export const RESERVED_PORTS: Range = [56500, 56520];
export const MONITOR_RANGES = { delay: [2, 60], timeout: [1, 59], retries: [1, 10] } as const;
export const LISTENER_QUOTA = 10;
export const POOL_QUOTA = 10;
export const MEMBER_QUOTA = 50;
/** Rules in one security group, inbound and outbound together. */
export const RULE_QUOTA = 250;
/** Security groups of one load balancer, on IBM Cloud and on AWS. Support cannot raise it. */
export const MAX_SECURITY_GROUPS = 5;
/** lbwarden's own limit on the inbound rules (ports times source ranges) of one load balancer: four times the quota. */
export const MAX_INBOUND_RULES = 1000;
export const IBM_NAME_FORM = 'use up to 63 of a-z, 0-9 and "-", a letter first';

export function inRange(value: number, [min, max]: Range): boolean {
  return value >= min && value <= max;
}

export function rangeText([min, max]: Range): string {
  return `${min} to ${max}`;
}

/** For a number that is not in its range. One in quotes reads as NaN, and looks right to its author. */
export function rangeFix(value: number | undefined, range: Range): string {
  return `use ${rangeText(range)}${Number.isNaN(value) ? ', as a number without quotes' : ''}`;
}

export function isIbmName(name: string): boolean {
  return name.length <= MAX_IBM_NAME && /^[a-z](?:[-a-z0-9]*[a-z0-9])?$/.test(name);
}

export function isUrlPath(path: string): boolean {
  return /^\/\S*$/.test(path);
}
