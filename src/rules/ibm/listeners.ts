import type { Listener } from '../../model/ibm-entry.ts';
import { DEFAULT_API_PORT, endpointLoadBalancer } from '../../model/implied.ts';
import type { IbmCluster } from '../../model/read.ts';
import { clusterKeys } from '../context-keys.ts';
import { inRange, LISTENER_QUOTA, PORTS, rangeFix, rangeText, RESERVED_PORTS } from '../../model/limits.ts';
import { repeats } from '../lists.ts';
import { invalidNumber, quote } from '../wording.ts';
import { CLUSTER_KINDS, POWERVS_KINDS, visibilityFields, VPC_KINDS, type IbmRule } from './subject.ts';

/** Why the listener's protocol cannot work, or undefined if it can. */
function protocolFault({ traits }: IbmCluster, { protocol = 'tcp', port }: Listener): string | undefined {
  if (protocol === 'tcp') return undefined;
  if (traits.generatesPools) return 'the PowerVS provider supports only tcp';
  if (protocol === 'https') return 'this spec has no field for the certificate';
  if (protocol !== 'http') return 'an application load balancer does not carry it';
  return port === DEFAULT_API_PORT ? 'the Kubernetes API needs TLS passed through' : undefined;
}

export const LISTENER_RULES: IbmRule[] = [
  {
    id: 'listener-port-invalid',
    severity: 'error',
    unsafe: true,
    summary: "A listener's port is out of range, or is used twice on one load balancer.",
    reason: 'The API server and the cloud refuse both. The rule finds them in files, before they are applied.',
    fix: `give each listener its own port from ${rangeText(PORTS)}`,
    check({ built }, report) {
      for (const { entry, name: within } of built) {
        for (const { field, port } of entry.listeners) {
          if (inRange(port, PORTS)) continue;
          report(`${field}.port`, invalidNumber('port', port), { within, id: `${port}`, fix: rangeFix(port, PORTS) });
        }
        for (const { field, port } of repeats(entry.listeners, (listener) => listener.port)) {
          report(`${field}.port`, `Duplicate port ${port}`, { within });
        }
      }
    },
  },
  {
    id: 'listener-on-api-port',
    severity: 'error',
    kinds: POWERVS_KINDS,
    unsafe: true,
    summary: 'An additional PowerVS listener uses the API port.',
    reason:
      "Every PowerVS load balancer gets the API listener, so the provider refuses to create this one. The API port is the Cluster's, else the endpoint's; with neither, 6443 only warns.",
    fix: 'remove this listener',
    check({ resource, context, built, apiPort }, report) {
      for (const { entry, name: within, reference } of built) {
        const clash = reference ? undefined : entry.listeners.find(({ port }) => port === apiPort.port);
        if (!clash) continue;
        report(`${clash.field}.port`, `Port ${clash.port} is already used by the Kubernetes API listener`, {
          within,
          onlyWarn: !apiPort.certain,
          unsafe: true,
          restsOn: clusterKeys(resource, context.inventory),
        });
      }
    },
  },
  {
    id: 'listener-port-reserved',
    severity: 'warning',
    summary: `A listener uses a port from ${rangeText(RESERVED_PORTS)}.`,
    reason: 'IBM has reserved these ports for managing the load balancer, though its newer guides no longer say so.',
    fix: 'use another port',
    check({ built }, report) {
      for (const { entry, name: within } of built) {
        for (const { field, port } of entry.listeners) {
          if (inRange(port, RESERVED_PORTS))
            report(`${field}.port`, `Port ${port} is in the range that IBM reserves, ${rangeText(RESERVED_PORTS)}`, {
              within,
            });
        }
      }
    },
  },
  {
    id: 'listener-protocol-unsupported',
    severity: 'error',
    unsafe: true,
    summary: "A listener's protocol cannot work.",
    reason:
      'On PowerVS the provider creates every listener as tcp, then fails to recognise it and adds members on port 0. On VPC the cloud has no udp, https needs a certificate, and the API needs tcp.',
    fix: 'use tcp',
    check({ resource, built }, report) {
      for (const { entry, name: within } of built) {
        for (const listener of entry.listeners) {
          const fault = protocolFault(resource, listener);
          if (!fault) continue;
          const message = `Unsupported value ${quote(listener.protocol ?? '')}: ${fault}`;
          report(`${listener.field}.protocol`, message, { within, id: `${listener.port} ${message}` });
        }
      }
    },
  },
  {
    id: 'listener-quota',
    severity: 'warning',
    summary: 'A load balancer has more listeners than the default quota.',
    reason: `IBM's default is ${LISTENER_QUOTA} listeners per load balancer. On PowerVS the API listener counts too.`,
    fix: 'remove listeners, or ask IBM to raise the quota',
    check({ built }, report) {
      for (const { entry, listeners, name: within } of built) {
        if (listeners.length <= LISTENER_QUOTA) continue;
        const message = `More listeners than the default quota of ${LISTENER_QUOTA}, counting the API listener`;
        report(`${entry.field}.additionalListeners`, message, { within });
      }
    },
  },
  {
    id: 'api-listener-missing',
    severity: 'error',
    kinds: VPC_KINDS,
    unsafe: true,
    summary: "The endpoint's VPC load balancer lists listeners, and none on 6443.",
    reason: 'On VPC `additionalListeners` replaces the default API listener, so nothing serves the endpoint.',
    fix: `add a listener on ${DEFAULT_API_PORT} with a defaultPoolName`,
    check({ resource, loadBalancers }, report) {
      const endpoint = resource.traits.buildsAsListed ? endpointLoadBalancer(loadBalancers) : undefined;
      if (!endpoint?.entry?.listsListeners || endpoint.reference) return;
      const { field, listeners } = endpoint.entry;
      if (listeners.some(({ port }) => port === DEFAULT_API_PORT || Number.isNaN(port))) return;
      report(`${field}.additionalListeners`, 'This list replaces the default API listener, so nothing serves the API', {
        within: endpoint.name,
        onlyWarn: resource.template || listeners.length === 0,
        reads: visibilityFields(resource),
      });
    },
  },
  {
    id: 'api-port-unsupported',
    severity: 'warning',
    kinds: CLUSTER_KINDS,
    summary: 'The Cluster names an API port other than 6443.',
    reason:
      'Since v0.12 the PowerVS provider fills an API pool only on 6443. With `spec.network`, the VPC provider always listens on 6443.',
    fix: `set the Cluster's apiServerPort to ${DEFAULT_API_PORT}`,
    check({ resource, context, cluster, loadBalancers }, report) {
      const port = cluster?.apiServerPort;
      if (!port || port === DEFAULT_API_PORT || loadBalancers.length === 0 || resource.traits.followsApiPort) return;
      const message = `The Cluster sets API port ${port}, but the provider serves the API only on ${DEFAULT_API_PORT}`;
      report('spec.clusterNetwork.apiServerPort', message, { restsOn: clusterKeys(resource, context.inventory) });
    },
  },
];
