// Every IBM Service annotation, and what its value has to be.
import { IBM_SERVICE_PREFIX } from '../../model/names.ts';
import { isLabelKey, isLabelValue } from '../../model/selector.ts';
import { commaList, parsePortRange, wholeNumber, type ServiceOptions } from '../../model/service-options.ts';
import { inRange, isUrlPath, MONITOR_RANGES, PORTS, rangeText, type Range } from '../../model/limits.ts';

interface Expectation {
  holds: (value: string, options: ServiceOptions) => boolean;
  wanted: string;
}

const ANYTHING: Expectation = { holds: () => true, wanted: '' };

function number(range: Range): Expectation {
  return { holds: (value) => inRange(wholeNumber(value) ?? NaN, range), wanted: `a number from ${rangeText(range)}` };
}

function oneOf(...values: string[]): Expectation {
  return { holds: (value) => values.includes(value), wanted: values.join(' or ') };
}

function length(range: Range): Expectation {
  return { holds: (value) => inRange(value.length, range), wanted: `${rangeText(range)} characters` };
}

function listOf(holds: (item: string) => boolean, wanted: string): Expectation {
  return { holds: (value) => commaList(value).length > 0 && commaList(value).every(holds), wanted };
}

function isPortRange(text: string): boolean {
  const [min, max] = parsePortRange(text);
  return inRange(min, PORTS) && inRange(max, PORTS) && min < max;
}

export const FEATURES = ['proxy-protocol', 'nlb', 'alb', 'private-path', 'ipvs'];

export const EXPECTATIONS = new Map<string, Expectation>([
  ['ip-type', oneOf('public', 'private')],
  ['enable-features', ANYTHING],
  ['vpc-lb-name', ANYTHING],
  ['vpc-subnets', listOf((item) => !/\s/.test(item), 'a comma-separated list of ids, names or CIDRs')],
  ['zone', { holds: (value) => isLabelValue(value), wanted: 'one zone, such as us-south-1' }],
  [
    'vpc-node-selector',
    {
      holds: (_, { nodeSelector: it }) => it !== undefined && isLabelKey(it.key) && isLabelValue(it.value),
      wanted: 'one key=value',
    },
  ],
  ['vpc-health-check-protocol', oneOf('http', 'https', 'tcp')],
  ['vpc-health-check-port', number(PORTS)],
  ['vpc-health-check-path', { holds: isUrlPath, wanted: 'a path that starts with "/" and has no spaces' }],
  ['vpc-health-check-delay', number(MONITOR_RANGES.delay)],
  ['vpc-health-check-timeout', number(MONITOR_RANGES.timeout)],
  ['vpc-health-check-retries', number(MONITOR_RANGES.retries)],
  ['vpc-health-check-udp', number(PORTS)],
  ['vpc-idle-connection-timeout', number([50, 7200])],
  ['vpc-member-quota', { holds: (_, { memberQuota }) => memberQuota >= 0, wanted: 'a count, or 0 for all' }],
  ['vpc-port-range', listOf(isPortRange, 'a comma-separated list of min-max')],
  ['vpc-private-dns-instance-crn', length([9, 512])],
  ['vpc-private-dns-zone-id', length([1, 128])],
  ['vpc-security-group', ANYTHING],
  [
    'vpc-allow-outbound-traffic',
    listOf((item) => inRange(wholeNumber(item) ?? NaN, PORTS), 'a comma-separated list of ports'),
  ],
  ['dns-name', ANYTHING],
  ['vlan', ANYTHING],
  ['ipvs-scheduler', oneOf('rr', 'sh')],
]);

/** The annotations that the agent does not act on. */
export const NOT_HONOURED = new Set([
  'vpc-port-range',
  'vpc-private-dns-instance-crn',
  'vpc-private-dns-zone-id',
  'vpc-allow-outbound-traffic',
  'dns-name',
  'vlan',
  'ipvs-scheduler',
]);

/** The whole keys of all the annotations above. */
export const KNOWN_KEYS = new Set([...EXPECTATIONS.keys()].map((key) => IBM_SERVICE_PREFIX + key));

const prefixed = (prefix: string, names: string): string[] => names.split(' ').map((name) => `${prefix}/${name}`);

/** IBM's open-source controller ignores a node selector on any other key. */
export const OPEN_SOURCE_SELECTOR_KEYS = new Set([
  ...prefixed('ibm-cloud.kubernetes.io', 'internal-ip machine-type os region subnet-id zone'),
  ...prefixed('ibm-cloud.kubernetes.io', 'worker-id worker-pool-id worker-pool-name worker-version'),
  ...prefixed('kubernetes.io', 'arch hostname os'),
  ...prefixed('node.kubernetes.io', 'instance-type'),
  ...prefixed('topology.kubernetes.io', 'region zone'),
]);
