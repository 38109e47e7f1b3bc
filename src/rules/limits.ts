// What the clouds accept. A quota is a default that support can raise, so it only ever warns.
import { isIP } from 'node:net';
import { MAX_IBM_NAME } from '../model/implied.ts';

export type Range = readonly [min: number, max: number];

export const PORTS: Range = [1, 65535];
export const RESERVED_PORTS: Range = [56500, 56520];
export const MONITOR_RANGES = { delay: [2, 60], timeout: [1, 59], retries: [1, 10] } as const;
export const LISTENER_QUOTA = 10;
export const POOL_QUOTA = 10;
export const MEMBER_QUOTA = 50;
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

/** One DNS label: a region becomes part of a host name. */
export function isRegion(region: string): boolean {
  return isIbmName(region);
}

export function isUrlPath(path: string): boolean {
  return /^\/\S*$/.test(path);
}

/** 4 or 6, or 0 for anything but a CIDR block. */
export function cidrFamily(cidr: string): number {
  const [, address = '', bits] = /^([^/]{2,45})\/(\d{1,3})$/.exec(cidr) ?? [];
  const family = isIP(address);
  return Number(bits) <= (family === 4 ? 32 : 128) ? family : 0;
}
