// CIDR blocks, as source ranges and as the remotes of security group rules.
import { isIP } from 'node:net';

export const ANYWHERE = '0.0.0.0/0';

/** 4 or 6, or 0 for anything but a CIDR block. */
export function cidrFamily(cidr: string): number {
  const [, address = '', bits] = /^([^/]{2,45})\/(\d{1,3})$/.exec(cidr) ?? [];
  const family = isIP(address);
  return Number(bits) <= (family === 4 ? 32 : 128) ? family : 0;
}

/** The first address and the size of an IPv4 block. Undefined for any other text. */
function parse(cidr: string): { first: number; size: number; bits: number } | undefined {
  if (cidrFamily(cidr) !== 4) return undefined;
  const [address = '', length] = cidr.split('/');
  const value = address.split('.').reduce((sum, octet) => sum * 256 + Number(octet), 0);
  const bits = Number(length);
  const size = 2 ** (32 - bits);
  return { first: value - (value % size), size, bits };
}

/** An IPv4 block without its host bits, as the cloud stores it. Undefined for any other text. */
export function ipv4Network(cidr: string): string | undefined {
  const block = parse(cidr.trim());
  return block && `${[24, 16, 8, 0].map((shift) => (block.first >>> shift) & 255).join('.')}/${block.bits}`;
}

/** Whether every address of `inner` is in `outer`. Text that is not an IPv4 block contains only itself. */
export function cidrContains(outer: string, inner: string): boolean {
  if (outer === inner) return true;
  const [a, b] = [parse(outer), parse(inner)];
  return !!a && !!b && a.first <= b.first && b.first + b.size <= a.first + a.size;
}
