import type { Service } from '../../model/read.ts';
import { commaList } from '../../model/service-options.ts';
import type { Report } from '../rule.ts';
import { FEATURES_FIELD, isServed, optionField, type ServiceRule } from './scope.ts';
import { parsePortRange } from './values.ts';

type Conflict = [holds: boolean, key: string, message: string, fix: string];

const DNS_KEYS = ['vpc-private-dns-instance-crn', 'vpc-private-dns-zone-id'] as const;
/** Each range is compared with each port, so an absurd list is checked only in part. */
const MAX_RANGES_CHECKED = 50;

function networkConflicts({ options, ours }: Service): Conflict[] {
  const { given, features, subnets } = options;
  if (!options.nlb) return [];
  const needsSubnet = !ours && !options.public && subnets.length === 0;
  return [
    [features.includes('alb'), 'enable-features', 'asks for both nlb and alb', 'keep one'],
    [options.proxyProtocol, 'enable-features', 'an NLB has no proxy-protocol', 'keep one'],
    [options.health.protocol === 'https', 'vpc-health-check-protocol', 'an NLB has no https check', 'use http or tcp'],
    ['vpc-idle-connection-timeout' in given, 'vpc-idle-connection-timeout', 'an NLB has none', 'remove it'],
    [subnets.length > 1 && (ours || !options.public), 'vpc-subnets', 'this NLB takes one subnet', 'keep one'],
    [needsSubnet, 'vpc-subnets', 'a private NLB needs it', 'name a subnet without workers'],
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
    [features.includes('private-path') && options.public, 'enable-features', 'private-path is private', 'set ip-type'],
    [dns.length === 1, dns[0] ?? '', 'needs both the instance CRN and the zone id', 'set the other'],
    [dns.length === 2 && (nlb || options.public), DNS_KEYS[0], 'only a private ALB has it', 'remove it'],
    [ranges.length > 0 && !(nlb && options.public), 'vpc-port-range', 'only a public NLB has it', 'remove it'],
    [misfit, 'vpc-port-range', 'does not fit the ports', 'start each at a port, and span no other'],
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
    summary: 'Two IBM annotations do not go together.',
    reason:
      "A network load balancer has no PROXY protocol, https check or idle timeout, and stands in one subnet. With no class it only warns, as IBM's open-source controller ignores these keys.",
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
      const message = `timeout ${health.timeout} is not below delay ${health.delay}`;
      report(optionField(key), message, { onlyWarn: !resource.ours });
    },
  },
];
