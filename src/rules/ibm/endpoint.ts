import { isCloudHostname } from '../../model/hostname.ts';
import { endpointLoadBalancer } from '../../model/implied.ts';
import { inRange, PORTS } from '../../model/limits.ts';
import type { IbmCluster } from '../../model/read.ts';
import { hasOtherManager } from '../../model/switches.ts';
import { clusterKeys } from '../context-keys.ts';
import { checkEndpointSyntax, isSameEndpoint, isUsable } from '../endpoint.ts';
import { quote } from '../wording.ts';
import { CLUSTER_KINDS, providerCreates, visibilityFields, type IbmRule } from './subject.ts';

/** Whether the endpoint stays as the user wrote it. Otherwise the provider overwrites it on every reconcile. */
function keepsEndpoint(cluster: IbmCluster): boolean {
  return providerCreates(cluster) ? cluster.traits.findsByEndpoint : !hasOtherManager(cluster);
}

export const IBM_ENDPOINT_RULES: IbmRule[] = [
  {
    id: 'endpoint-invalid',
    severity: 'error',
    summary: 'The control plane endpoint is a URL, has a port out of range, or has a host without a port.',
    reason:
      'The schema accepts these, and the host goes into kubeconfigs and certificates as it is. A missing port only warns.',
    fix: 'set a host name and a port, or neither',
    check({ resource }, report) {
      if (hasOtherManager(resource)) return;
      checkEndpointSyntax(resource, report);
      const { endpoint, template, paths } = resource;
      if (!endpoint.host || endpoint.port !== undefined || template || !keepsEndpoint(resource)) return;
      const details = { onlyWarn: true, fix: 'set the port of the API listener' };
      report(`${paths.endpoint}.port`, 'Required value: Cluster API ignores an endpoint without a port', details);
    },
  },
  {
    id: 'endpoint-port-not-served',
    severity: 'warning',
    kinds: CLUSTER_KINDS,
    summary: 'The endpoint of a cluster managed by lbwarden uses a port on which its load balancer has no listener.',
    reason: 'lbwarden keeps a preset endpoint as it is, so clients cannot reach the API.',
    fix: 'use the port of the API listener',
    check({ resource, context, loadBalancers, apiPort }, report) {
      const { host, port = NaN } = resource.endpoint;
      const target = host && resource.mode === 'own' && inRange(port, PORTS) && endpointLoadBalancer(loadBalancers);
      if (!target || target.listeners.some((it) => it.port === port || Number.isNaN(it.port))) return;
      report(`${resource.paths.endpoint}.port`, `The load balancer has no listener on port ${port}`, {
        fix: `use ${apiPort.port}`,
        reads: visibilityFields(resource),
        restsOn: clusterKeys(resource, context.inventory),
      });
    },
  },
  {
    id: 'endpoint-changed',
    severity: 'warning',
    when: 'update',
    kinds: CLUSTER_KINDS,
    summary: 'An update changes or clears a published endpoint.',
    reason:
      'Cluster API copies the endpoint once, so certificates and kubeconfigs keep the old one. It only warns, as this is also how a cluster that never ran gets a new load balancer after losing its first.',
    fix: 'restore it, unless the cluster never ran',
    check({ resource }, report, before) {
      const old = before?.resource.endpoint;
      if (!old?.host || isSameEndpoint(old, resource.endpoint) || !isUsable(old) || hasOtherManager(resource)) return;
      // The provider replaces an installer's preset host, and restores an endpoint that was cleared.
      if (!keepsEndpoint(resource) && !(isCloudHostname(old.host) && resource.endpoint.host)) return;
      const field = resource.paths.endpoint;
      const message = `Certificates and kubeconfigs keep the published endpoint ${quote(old.host)}, port ${old.port ?? ''}`;
      report(field, message, { reads: [field] });
    },
  },
];
