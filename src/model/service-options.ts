// A Service's IBM annotations, as effective values. A number that cannot be read is NaN: the rules report it.
import { DEFAULT_MONITOR } from './ibm-entry.ts';
import type { Range } from './limits.ts';
import { IBM_SERVICE_PREFIX } from './names.ts';
import type { Labels } from './object.ts';

export interface ServiceOptions {
  /** The annotations as written, by their key without IBM's prefix. An empty one counts as unset. */
  given: Readonly<Partial<Record<string, string>>>;
  /** Anything but `public` is private, as in IBM's open-source controller. */
  public: boolean;
  /** In lower case. */
  features: readonly string[];
  nlb: boolean;
  proxyProtocol: boolean;
  name: string | undefined;
  /** Ids, names or CIDR blocks. */
  subnets: readonly string[];
  zone: string | undefined;
  /** Undefined also when it is malformed. */
  nodeSelector: { key: string; value: string } | undefined;
  health: {
    /** Undefined: the default check for the traffic policy. */
    protocol: string | undefined;
    /** Counts only with a protocol. */
    port: number | undefined;
    path: string;
    delay: number;
    timeout: number;
    retries: number;
    /** The TCP port that is checked on behalf of UDP ports. */
    udpPort: number | undefined;
  };
  idleTimeout: number;
  /** Nodes per zone. 0: all. */
  memberQuota: number;
  /** Ids or names. */
  securityGroups: readonly string[];
}

const DEFAULT_IDLE_TIMEOUT = 50;
const DEFAULT_MEMBER_QUOTA = 8;

export function commaList(value = ''): string[] {
  return value
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean);
}

export function wholeNumber(value: string | undefined): number | undefined {
  if (value === undefined) return undefined;
  return /^\d{1,9}$/.test(value) ? Number(value) : NaN;
}

/** How `vpc-subnets` spells a subnet. Two texts of different forms may be one subnet. */
export function subnetForm(subnet: string): 'cidr' | 'id' | 'name' {
  if (subnet.includes('/')) return 'cidr';
  return /^(\w{4}[-_])?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(subnet) ? 'id' : 'name';
}

/** NaN for a bound that cannot be read. */
export function parsePortRange(text: string): Range {
  const [, min, max] = /^(\d{1,5})-(\d{1,5})$/.exec(text) ?? [];
  return [Number(min), Number(max)];
}

function readNodeSelector(selector = ''): ServiceOptions['nodeSelector'] {
  const [key, value, extra] = selector.split('=', 3).map((part) => part.trim());
  return key && value !== undefined && extra === undefined ? { key, value } : undefined;
}

export const NO_OPTIONS = optionsOf({});

export function readServiceOptions(annotations: Labels): ServiceOptions {
  const given: [string, string][] = [];
  for (const key in annotations) {
    const value = annotations[key];
    if (value && key.startsWith(IBM_SERVICE_PREFIX)) given.push([key.slice(IBM_SERVICE_PREFIX.length), value]);
  }
  return given.length === 0 ? NO_OPTIONS : optionsOf(Object.fromEntries(given));
}

function optionsOf(given: ServiceOptions['given']): ServiceOptions {
  const features = commaList(given['enable-features']?.replaceAll(' ', '').toLowerCase());
  const quota = given['vpc-member-quota'];
  return {
    given,
    public: (given['ip-type'] ?? 'public') === 'public',
    features,
    nlb: features.includes('nlb'),
    proxyProtocol: features.includes('proxy-protocol'),
    name: given['vpc-lb-name'],
    subnets: commaList(given['vpc-subnets']),
    zone: given.zone,
    nodeSelector: readNodeSelector(given['vpc-node-selector']),
    health: {
      protocol: given['vpc-health-check-protocol'],
      port: wholeNumber(given['vpc-health-check-port']),
      path: given['vpc-health-check-path'] ?? '/',
      delay: wholeNumber(given['vpc-health-check-delay']) ?? DEFAULT_MONITOR.delay,
      timeout: wholeNumber(given['vpc-health-check-timeout']) ?? DEFAULT_MONITOR.timeout,
      retries: wholeNumber(given['vpc-health-check-retries']) ?? DEFAULT_MONITOR.retries,
      udpPort: wholeNumber(given['vpc-health-check-udp']),
    },
    idleTimeout: wholeNumber(given['vpc-idle-connection-timeout']) ?? DEFAULT_IDLE_TIMEOUT,
    memberQuota: quota === 'max' || quota === 'disable' ? 0 : (wholeNumber(quota) ?? DEFAULT_MEMBER_QUOTA),
    securityGroups: commaList(given['vpc-security-group']),
  };
}
