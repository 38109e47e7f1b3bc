// Checks of `spec.controlPlaneEndpoint` that hold on every cloud.
import { isIP } from 'node:net';
import { inRange, PORTS, rangeFix } from '../model/limits.ts';
import type { ApiEndpoint } from '../model/meta.ts';
import type { InfraCluster } from '../model/read.ts';
import type { Report } from './rule.ts';
import { invalidNumber, quote } from './wording.ts';

export function endpointField({ at }: InfraCluster): string {
  return `${at}.controlPlaneEndpoint`;
}

function isHost(host: string): boolean {
  return /^[-\w.]+$/.test(host) || isIP(host.replace(/^\[|\]$/g, '')) > 0;
}

/** Whether both halves are set and valid, so that Cluster API may have copied them to the Cluster. */
export function isUsable({ host, port = NaN }: ApiEndpoint): boolean {
  return host !== undefined && isHost(host) && inRange(port, PORTS);
}

export function isSameEndpoint(first: ApiEndpoint, second: ApiEndpoint): boolean {
  return first.host === second.host && first.port === second.port;
}

export function checkEndpointSyntax(cluster: InfraCluster, report: Report): void {
  const { host, port } = cluster.endpoint;
  if (host !== undefined && !isHost(host)) {
    const fix = 'use a DNS name or IP address without a scheme, port or path';
    report(`${endpointField(cluster)}.host`, `Invalid host ${quote(host)}`, { fix });
  }
  if (!inRange(port ?? 1, PORTS)) {
    report(`${endpointField(cluster)}.port`, invalidNumber('port', port), { fix: rangeFix(port, PORTS) });
  }
}
