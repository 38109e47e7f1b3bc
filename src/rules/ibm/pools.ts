import type { BackendPool } from '../../model/ibm-entry.ts';
import { endpointLoadBalancer, type ImpliedListener } from '../../model/implied.ts';
import { inRange, isUrlPath, MONITOR_RANGES, POOL_QUOTA, PORTS, rangeFix } from '../../model/limits.ts';
import { repeats } from '../lists.ts';
import type { Report } from '../rule.ts';
import { didYouMean, invalidNumber, quote } from '../wording.ts';
import { visibilityFields, VPC_KINDS, type Declared, type IbmRule } from './subject.ts';

const PROTOCOLS = ['tcp', 'http', 'https'];
const ALGORITHMS = ['round_robin', 'weighted_round_robin', 'least_connections'];
/** Suggesting the nearest name costs a comparison with each pool, so only this many are compared. */
const MAX_POOLS_COMPARED = 50;

function poolField({ entry }: Declared, { declared }: ImpliedListener): string {
  return declared ? `${declared.field}.defaultPoolName` : `${entry.field}.additionalListeners`;
}

function checkMonitor({ field, monitor, name = '' }: BackendPool, within: string | undefined, report: Report): void {
  const fault = (key: string, message: string, fix: string): void =>
    report(`${field}.healthMonitor.${key}`, message, { fix, within, id: `${name} ${key}` });
  for (const key of ['delay', 'timeout', 'retries'] as const) {
    const range = MONITOR_RANGES[key];
    if (!inRange(monitor[key], range)) fault(key, invalidNumber('value', monitor[key]), rangeFix(monitor[key], range));
  }
  if (!inRange(monitor.port ?? 1, PORTS))
    fault('port', invalidNumber('port', monitor.port), rangeFix(monitor.port, PORTS));
  if (!PROTOCOLS.includes(monitor.type))
    fault('type', `Unsupported value ${quote(monitor.type)}`, 'use tcp, http or https');
  // The OpenShift installer puts a path on a tcp monitor, where it does no harm.
  else if (monitor.type !== 'tcp' && !isUrlPath(monitor.urlPath ?? '/')) {
    fault('urlPath', 'Invalid URL path', 'start it with "/" and remove any spaces');
  }
}

export const POOL_RULES: IbmRule[] = [
  {
    id: 'api-listener-without-pool',
    severity: 'error',
    kinds: VPC_KINDS,
    unsafe: true,
    summary: "The API listener of the endpoint's VPC load balancer has no pool.",
    reason:
      'A listed listener gets a pool only through `defaultPoolName`, and the default listener gets none once `backendPools` is set. No connection reaches the API.',
    fix: 'list a listener on 6443 whose defaultPoolName names a pool',
    check({ resource, loadBalancers, built }, report) {
      const endpoint = endpointLoadBalancer(loadBalancers);
      const target = built.find((it) => it === endpoint && !it.reference);
      const listener = target?.listeners.find(({ api, pool }) => api && pool === undefined);
      if (!target || !listener) return;
      const details = { within: target.name, onlyWarn: resource.template, reads: visibilityFields(resource) };
      report(poolField(target, listener), 'The API listener has no pool, so no connection reaches the API', details);
    },
  },
  {
    id: 'listener-without-pool',
    severity: 'warning',
    kinds: VPC_KINDS,
    summary: 'A VPC listener has no pool.',
    reason: 'Without `defaultPoolName` the listener is created, and drops every connection.',
    fix: 'set its defaultPoolName',
    check({ resource, loadBalancers, built }, report) {
      const endpoint = endpointLoadBalancer(loadBalancers);
      for (const it of resource.template ? [] : built) {
        for (const listener of it.reference ? [] : it.listeners) {
          if (listener.pool !== undefined || (listener.api && it === endpoint)) continue;
          report(
            poolField(it, listener),
            `The listener on port ${listener.port} has no pool, so it drops every connection`,
            { within: it.name },
          );
        }
      }
    },
  },
  {
    id: 'default-pool-unknown',
    severity: 'error',
    kinds: VPC_KINDS,
    unsafe: true,
    summary: '`defaultPoolName` names no pool of that load balancer.',
    reason: 'The cloud refuses the whole load balancer. Without `backendPools` the only pool is `<cluster>-lbpool`.',
    fix: 'add it to backendPools',
    check({ resource, built }, report) {
      for (const it of built) {
        const { entry, name: within } = it;
        if (entry.listeners.length === 0 || (resource.template && entry.pools.length === 0)) continue;
        const names = new Set(it.pools.map(({ name }) => name ?? ''));
        const unknown = it.listeners.filter(({ pool }) => pool !== undefined && !names.has(pool));
        if (unknown.length === 0) continue;
        const reads =
          entry.pools.length > 0
            ? entry.pools.map(({ field }) => `${field}.name`)
            : ['metadata.name', `${entry.field}.backendPools`];
        const known = [...names].slice(0, MAX_POOLS_COMPARED);
        for (const listener of unknown) {
          const pool = listener.pool ?? '';
          const fix = didYouMean(pool, known, 'add it to backendPools');
          const details = { fix, within, reads, onlyWarn: resource.template || it.reference };
          report(poolField(it, listener), `The load balancer has no pool ${quote(pool)}`, details);
        }
      }
    },
  },
  {
    id: 'default-pool-shared',
    severity: 'error',
    kinds: VPC_KINDS,
    unsafe: true,
    summary: 'Two listeners have the same default pool.',
    reason: 'The cloud lets a pool be the default of one listener at most.',
    fix: 'give each listener its own pool',
    check({ built }, report) {
      for (const it of built) {
        for (const listener of repeats(it.listeners, ({ pool }) => pool)) {
          report(
            poolField(it, listener),
            `Pool ${quote(listener.pool ?? '')} is already the default pool of another listener`,
            { within: it.name },
          );
        }
      }
    },
  },
  {
    id: 'default-pool-protocol',
    severity: 'error',
    kinds: VPC_KINDS,
    unsafe: true,
    summary: 'A listener and its default pool differ in protocol.',
    reason: 'A tcp listener needs a tcp pool. Only http and https mix.',
    fix: 'use the same protocol for both',
    check({ built }, report) {
      for (const it of built) {
        const pools = new Map(it.pools.map((pool) => [pool.name, pool]));
        for (const { declared: listener, protocol, pool: name, port } of it.listeners) {
          const pool = name === undefined ? undefined : pools.get(name);
          const theirs = pool?.declared?.protocol ?? 'tcp';
          if (!pool || !PROTOCOLS.includes(theirs) || !PROTOCOLS.includes(protocol)) continue;
          if ((protocol === 'tcp') === (theirs === 'tcp')) continue;
          const field = listener ? `${listener.field}.defaultPoolName` : `${pool.declared?.field ?? ''}.protocol`;
          report(field, `The listener on port ${port} uses ${protocol}, but its pool uses ${theirs}`, {
            within: it.name,
          });
        }
      }
    },
  },
  {
    id: 'pool-name-duplicate',
    severity: 'error',
    unsafe: true,
    summary: 'Two pools of one load balancer have the same name.',
    reason: 'The schema allows it, and the cloud refuses the whole load balancer.',
    fix: 'give each pool its own name',
    check({ withPools }, report) {
      for (const { entry, name: within } of withPools) {
        for (const { field, name = '' } of repeats(entry.pools, (pool) => pool.name)) {
          report(`${field}.name`, `Duplicate pool name ${quote(name)}`, { within });
        }
      }
    },
  },
  {
    id: 'pool-setting-invalid',
    severity: 'error',
    unsafe: true,
    summary: 'A pool or its health monitor has a value that the cloud refuses.',
    reason: 'An application load balancer has no udp pool, and checks each monitor setting against its range.',
    fix: 'use a value that the cloud accepts',
    check({ resource, withPools }, report) {
      for (const { entry, name: within } of withPools) {
        for (const pool of entry.pools) {
          const { field, protocol, algorithm, name = '' } = pool;
          if (!resource.traits.generatesPools && !PROTOCOLS.includes(protocol)) {
            const details = { fix: 'use tcp, http or https', within, id: `${name} protocol` };
            report(`${field}.protocol`, `Unsupported value ${quote(protocol)}`, details);
          }
          if (!ALGORITHMS.includes(algorithm)) {
            const fix = didYouMean(algorithm, ALGORITHMS, 'use round_robin, weighted_round_robin or least_connections');
            report(`${field}.algorithm`, `Unsupported value ${quote(algorithm)}`, { fix, within });
          }
          checkMonitor(pool, within, report);
        }
      }
    },
  },
  {
    id: 'monitor-timeout',
    severity: 'error',
    unsafe: true,
    summary: "A health monitor's timeout is not below its delay.",
    reason: 'The cloud refuses the pool, and with it a new load balancer.',
    fix: 'lower the timeout, or raise the delay',
    check({ withPools }, report) {
      for (const { entry, name: within } of withPools) {
        for (const { field, name = '', monitor } of entry.pools) {
          if (!(monitor.timeout >= monitor.delay)) continue;
          const message = `The timeout (${monitor.timeout} s) must be less than the delay (${monitor.delay} s)`;
          report(`${field}.healthMonitor.timeout`, message, { within, id: `${name} ${message}` });
        }
      }
    },
  },
  {
    id: 'pool-quota',
    severity: 'warning',
    kinds: VPC_KINDS,
    summary: 'A load balancer has more pools than the default quota.',
    reason: `IBM's default is ${POOL_QUOTA} pools per load balancer.`,
    fix: 'remove pools, or ask IBM to raise the quota',
    check({ built }, report) {
      for (const { entry, name: within } of built) {
        if (entry.pools.length <= POOL_QUOTA) continue;
        report(`${entry.field}.backendPools`, `More pools than the default quota of ${POOL_QUOTA}`, { within });
      }
    },
  },
];
