import type { AwsHealthCheck } from '../../model/aws-cluster.ts';
import { DEFAULT_API_PORT } from '../../model/implied.ts';
import { wholeNumber } from '../../model/service-options.ts';
import { inRange, isUrlPath, PORTS, rangeFix, rangeText } from '../../model/limits.ts';
import { repeats } from '../lists.ts';
import type { Report } from '../rule.ts';
import { quote } from '../wording.ts';
import { networkLoadBalancersOf, type AwsRule } from './scope.ts';

const LISTENER_QUOTA = 50;
const CHECK_PROTOCOLS = ['TCP', 'HTTP', 'HTTPS'];

function checkHealth(check: AwsHealthCheck, parent: { field: string; within: string }, report: Report): void {
  const { port = 'traffic-port', path = '/', protocol, timeout, interval } = check;
  const { within } = parent;
  const field = `${parent.field}.healthCheck`;
  if (timeout > interval) {
    const details = { within, fix: 'lower it, or raise the interval' };
    report(`${field}.timeoutSeconds`, `${timeout} is above the interval of ${interval}`, details);
  }
  if (port !== 'traffic-port' && !inRange(wholeNumber(port) ?? NaN, PORTS)) {
    report(`${field}.port`, `${quote(port)} is no port`, { within, fix: 'use a number or traffic-port' });
  }
  if (protocol.startsWith('HTTP') && !isUrlPath(path)) {
    report(`${field}.path`, 'is no URL path', { within, fix: 'start it with "/" and use no spaces' });
  }
}

export const AWS_LISTENER_RULES: AwsRule[] = [
  {
    id: 'aws-listener-port-invalid',
    severity: 'error',
    unsafe: true,
    summary: 'An additional listener is on 6443, on a repeated port, or out of range.',
    reason:
      'The API listener of a network load balancer is always on 6443. AWS refuses a second one, and the cluster never becomes ready.',
    fix: `give it its own port from ${rangeText(PORTS)}`,
    check({ resource }, report) {
      for (const { listeners, field: within } of networkLoadBalancersOf(resource)) {
        for (const { field, port } of listeners) {
          if (!inRange(port, PORTS))
            report(`${field}.port`, 'is no port number', { within, fix: rangeFix(port, PORTS) });
          if (port !== DEFAULT_API_PORT) continue;
          report(`${field}.port`, `${port} is taken by the API listener`, { within, fix: 'remove this listener' });
        }
        for (const { field, port } of repeats(listeners, (listener) => listener.port)) {
          report(`${field}.port`, `${port} is listed twice`, { within });
        }
      }
    },
  },
  {
    id: 'aws-listener-quota',
    severity: 'warning',
    summary: 'A network load balancer has more listeners than the quota.',
    reason: `AWS allows ${LISTENER_QUOTA}, the API listener included.`,
    fix: 'use fewer',
    check({ resource }, report) {
      for (const { listeners, field } of networkLoadBalancersOf(resource)) {
        if (listeners.length < LISTENER_QUOTA) continue;
        const message = `over the quota of ${LISTENER_QUOTA} listeners, the API's included`;
        report(`${field}.additionalListeners`, message, { within: field });
      }
    },
  },
  {
    id: 'aws-client-ip-preserved',
    severity: 'warning',
    summary: 'An internal network load balancer preserves client addresses.',
    reason: 'An instance then cannot reach itself through it, which stalls the first control plane node.',
    fix: 'remove it',
    check({ resource }, report) {
      for (const { field, scheme, preserveClientIp } of networkLoadBalancersOf(resource)) {
        if (scheme !== 'internal' || !preserveClientIp) continue;
        report(`${field}.preserveClientIP`, 'a control plane node cannot reach itself through it', { within: field });
      }
    },
  },
  {
    id: 'aws-health-check-invalid',
    severity: 'error',
    unsafe: true,
    summary: 'AWS refuses a health check of a network load balancer.',
    reason:
      'It checks only by TCP, HTTP or HTTPS, on a port number or `traffic-port`, with a timeout no longer than the interval. Defaults count: 5 and 4 seconds.',
    fix: 'use TCP, HTTP or HTTPS',
    check({ resource }, report) {
      for (const { field, healthCheck, listeners } of networkLoadBalancersOf(resource)) {
        if (!CHECK_PROTOCOLS.includes(healthCheck.protocol)) {
          report(`${field}.healthCheckProtocol`, `an NLB has no ${quote(healthCheck.protocol)} check`, {
            within: field,
          });
        }
        checkHealth(healthCheck, { field, within: field }, report);
        for (const it of listeners)
          checkHealth(it.healthCheck, { field: it.field, within: `${field} ${it.port}` }, report);
      }
    },
  },
];
