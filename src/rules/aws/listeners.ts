import { awsLoadBalancersOf, type AwsHealthCheck } from '../../model/aws-cluster.ts';
import { DEFAULT_API_PORT } from '../../model/implied.ts';
import { wholeNumber } from '../../model/service-options.ts';
import { inRange, isUrlPath, PORTS, rangeFix, rangeText } from '../../model/limits.ts';
import { repeats } from '../lists.ts';
import type { Report } from '../rule.ts';
import { invalidNumber, quote } from '../wording.ts';
import { networkLoadBalancersOf, type AwsRule } from './scope.ts';

const LISTENER_QUOTA = 50;
const CHECK_PROTOCOLS = ['TCP', 'HTTP', 'HTTPS'];

function checkHealth(check: AwsHealthCheck, parent: { field: string; within: string }, report: Report): void {
  const { port = 'traffic-port', path = '/', protocol, timeout, interval } = check;
  const { within } = parent;
  const field = `${parent.field}.healthCheck`;
  if (timeout > interval) {
    const details = { within, fix: 'lower the timeout, or raise intervalSeconds' };
    report(
      `${field}.timeoutSeconds`,
      `The timeout (${timeout} s) must not exceed the interval (${interval} s)`,
      details,
    );
  }
  if (port !== 'traffic-port' && !inRange(wholeNumber(port) ?? NaN, PORTS)) {
    report(`${field}.port`, `Invalid port ${quote(port)}`, { within, fix: 'use a number or traffic-port' });
  }
  if (protocol.startsWith('HTTP') && !isUrlPath(path)) {
    report(`${field}.path`, 'Invalid URL path', { within, fix: 'start it with "/" and remove any spaces' });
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
    fix: `give each listener its own port from ${rangeText(PORTS)}`,
    check({ resource }, report) {
      for (const { listeners, field: within } of networkLoadBalancersOf(resource)) {
        for (const { field, port } of listeners) {
          if (!inRange(port, PORTS))
            report(`${field}.port`, invalidNumber('port', port), { within, fix: rangeFix(port, PORTS) });
          if (port !== DEFAULT_API_PORT) continue;
          report(`${field}.port`, `Port ${port} is already used by the Kubernetes API listener`, {
            within,
            fix: 'remove this listener',
          });
        }
        for (const { field, port } of repeats(listeners, (listener) => listener.port)) {
          report(`${field}.port`, `Duplicate port ${port}`, { within });
        }
      }
    },
  },
  {
    id: 'aws-listener-quota',
    severity: 'warning',
    summary: 'A network load balancer has more listeners than the quota.',
    reason: `AWS allows ${LISTENER_QUOTA}, the API listener included.`,
    fix: 'remove listeners',
    check({ resource }, report) {
      for (const { listeners, field } of networkLoadBalancersOf(resource)) {
        if (listeners.length < LISTENER_QUOTA) continue;
        const message = `More listeners than the quota of ${LISTENER_QUOTA}, counting the API listener`;
        report(`${field}.additionalListeners`, message, { within: field });
      }
    },
  },
  {
    id: 'aws-client-ip-preserved',
    severity: 'warning',
    summary: 'An internal network load balancer preserves client addresses.',
    reason: 'An instance then cannot reach itself through it, which stalls the first control plane node.',
    fix: 'set it to false',
    check({ resource }, report) {
      for (const { field, scheme, preserveClientIp } of networkLoadBalancersOf(resource)) {
        if (scheme !== 'internal' || !preserveClientIp) continue;
        report(
          `${field}.preserveClientIP`,
          'With client IPs preserved, a control plane node cannot reach itself through the load balancer',
          { within: field },
        );
      }
    },
  },
  {
    id: 'aws-health-check-invalid',
    severity: 'error',
    unsafe: true,
    summary: 'AWS refuses a health check of a load balancer.',
    reason:
      'A network load balancer checks only by TCP, HTTP or HTTPS, on a port number or `traffic-port`, with a timeout no longer than the interval. Defaults count: 5 and 4 seconds. A classic one also checks by SSL, and any other protocol only warns.',
    fix: 'use TCP, HTTP or HTTPS',
    check({ resource }, report) {
      for (const {
        field,
        loadBalancerType,
        healthCheck: { protocol },
      } of awsLoadBalancersOf(resource)) {
        if (loadBalancerType !== 'classic' || protocol === 'SSL' || CHECK_PROTOCOLS.includes(protocol)) continue;
        const details = { within: field, onlyWarn: true, fix: 'use TCP, SSL, HTTP or HTTPS' };
        report(
          `${field}.healthCheckProtocol`,
          `Unsupported value ${quote(protocol)} for a classic load balancer`,
          details,
        );
      }
      for (const { field, healthCheck, listeners } of networkLoadBalancersOf(resource)) {
        if (!CHECK_PROTOCOLS.includes(healthCheck.protocol)) {
          report(
            `${field}.healthCheckProtocol`,
            `Unsupported value ${quote(healthCheck.protocol)} for a network load balancer`,
            {
              within: field,
            },
          );
        }
        checkHealth(healthCheck, { field, within: field }, report);
        for (const it of listeners)
          checkHealth(it.healthCheck, { field: it.field, within: `${field} ${it.port}` }, report);
      }
    },
  },
];
