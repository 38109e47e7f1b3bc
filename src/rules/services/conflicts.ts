import type { Service } from '../../model/read.ts';
import { commaList, parsePortRange } from '../../model/service-options.ts';
import type { Report } from '../rule.ts';
import { FEATURES_FIELD, isServed, optionField, type ServiceRule } from './scope.ts';

type Conflict = [holds: boolean, key: string, message: string, fix: string];

const DNS_KEYS = ['vpc-private-dns-instance-crn', 'vpc-private-dns-zone-id'] as const;
/** Each range is compared with each port, so only this many are checked. */
const MAX_RANGES_CHECKED = 50;

function networkConflicts({ options, ours }: Service): Conflict[] {
  const { given, features, subnets } = options;
  if (!options.nlb) return [];
  const needsSubnet = !ours && !options.public && subnets.length === 0;
  return [
    [features.includes('alb'), 'enable-features', 'The features nlb and alb exclude each other', 'remove one of them'],
    [
      options.proxyProtocol,
      'enable-features',
      'A network load balancer does not support proxy-protocol',
      'remove nlb or proxy-protocol',
    ],
    [
      options.health.protocol === 'https',
      'vpc-health-check-protocol',
      'A network load balancer has no https health check',
      'use http or tcp',
    ],
    [
      'vpc-idle-connection-timeout' in given,
      'vpc-idle-connection-timeout',
      'A network load balancer has no idle timeout',
      'remove it',
    ],
    [
      subnets.length > 1 && (ours || !options.public),
      'vpc-subnets',
      'This network load balancer can have only one subnet',
      'list one',
    ],
    [needsSubnet, 'vpc-subnets', 'Required value for a private network load balancer', 'name a subnet without workers'],
  ];
}

/** These are features of IBM's managed controller alone. */
function managedConflicts({ options, ports }: Service): Conflict[] {
  const { given, features, nlb } = options;
  const dns = DNS_KEYS.filter((key) => key in given);
  const ranges = commaList(given['vpc-port-range']).slice(0, MAX_RANGES_CHECKED).map(parsePortRange);
  const misfit = ranges.some(
    ([min, max]) =>
      min < max &&
      (!ports.some(({ port }) => port === min || Number.isNaN(port)) ||
        ports.some(({ port }) => port > min && port <= max)),
  );
  return [
    [
      features.includes('private-path') && options.public,
      'enable-features',
      'The feature private-path needs a private load balancer',
      'set ip-type to private',
    ],
    [
      dns.length === 1,
      dns[0] ?? '',
      'Private DNS needs both the instance CRN and the zone id',
      'set the other annotation too',
    ],
    [
      dns.length === 2 && (nlb || options.public),
      DNS_KEYS[0],
      'Private DNS needs a private application load balancer',
      'remove it',
    ],
    [
      ranges.length > 0 && !(nlb && options.public),
      'vpc-port-range',
      'Port ranges need a public network load balancer',
      'remove it',
    ],
    [
      misfit,
      'vpc-port-range',
      "A range does not match the Service's ports",
      'start each range at a Service port, and include no other',
    ],
  ];
}

function reportConflicts(service: Service, conflicts: Conflict[], report: Report): void {
  const reads = [FEATURES_FIELD, optionField('ip-type')];
  for (const [holds, key, message, fix] of conflicts) {
    if (holds) report(optionField(key), message, { fix, reads, onlyWarn: !service.ours });
  }
}

export const CONFLICT_RULES: ServiceRule[] = [
  {
    id: 'service-annotation-conflict',
    severity: 'error',
    unsafe: true,
    summary: 'Two IBM annotations conflict.',
    reason:
      "A network load balancer has no PROXY protocol, https check or idle timeout, and has one subnet. With no class it only warns, as IBM's open-source controller ignores these keys.",
    fix: 'remove one of them',
    check({ resource }, report) {
      if (!isServed(resource)) return;
      reportConflicts(resource, networkConflicts(resource), report);
      if (!resource.ours) reportConflicts(resource, managedConflicts(resource), report);
    },
  },
  {
    id: 'service-health-timeout',
    severity: 'error',
    unsafe: true,
    summary: "The health check's timeout is not below its delay.",
    reason: 'The cloud refuses the pool. Defaults count: a delay of 5 and a timeout of 2. With no class it only warns.',
    fix: 'lower the timeout, or raise the delay',
    check({ resource }, report) {
      const { given, health } = resource.options;
      if (!isServed(resource) || !(health.timeout >= health.delay)) return;
      const key = 'vpc-health-check-timeout' in given ? 'vpc-health-check-timeout' : 'vpc-health-check-delay';
      const message = `The timeout (${health.timeout} s) must be less than the delay (${health.delay} s)`;
      report(optionField(key), message, { onlyWarn: !resource.ours });
    },
  },
];
