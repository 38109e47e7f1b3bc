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
/** lbwarden's own limit on the ports of one Service: ten times the quota of listeners. */
export const MAX_SERVICE_PORTS = 100;
export const IBM_NAME_FORM = 'use at most 63 lower-case letters, digits and inner hyphens, starting with a letter';

export function inRange(value: number, [min, max]: Range): boolean {
  return value >= min && value <= max;
}

export function rangeText([min, max]: Range): string {
  return `${min} to ${max}`;
}

/** The fix for a number outside its range. A quoted number reads as NaN but looks right, so its fix names the quotes. */
export function rangeFix(value: number | undefined, range: Range): string {
  return `use a number from ${rangeText(range)}${Number.isNaN(value) ? ', without quotes' : ''}`;
}

export function isIbmName(name: string): boolean {
  return name.length <= MAX_IBM_NAME && /^[a-z](?:[-a-z0-9]*[a-z0-9])?$/.test(name);
}

export function isUrlPath(path: string): boolean {
  return /^\/\S*$/.test(path);
}
