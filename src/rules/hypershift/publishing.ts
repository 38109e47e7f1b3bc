// `spec.services`. These rules hold on PowerVS too, except where they test `ibmCloud`.
import { effectiveEntries, entryOf, PUBLISHED_SERVICES, type PublishingEntry } from '../../model/hosted.ts';
import { DISABLE_IGNITION, HOSTED_CLUSTER } from '../../model/names.ts';
import type { Hosted } from '../../model/read.ts';
import { inRange, PORTS, rangeFix, rangeText, type Range } from '../../model/limits.ts';
import { keyOf } from '../context-keys.ts';
import { repeats } from '../lists.ts';
import type { Report, Subject } from '../rule.ts';
import { invalidNumber, mention, quote } from '../wording.ts';
import { hostnameField, strategyField, type HostedRule } from './entries.ts';

const DEFAULT_NODE_PORTS: Range = [30000, 32767];
const TAKE_LOAD_BALANCER = ['APIServer', 'Konnectivity'];

/** Reports each entry whose host name or node port another hosted cluster has too. */
function checkTaken({ resource, context }: Subject<Hosted>, key: 'hostname' | 'nodePort', report: Report): void {
  // The operator copies these entries from the HostedCluster, which gets the finding.
  if (resource.controlPlane && HOSTED_CLUSTER in resource.annotations) return;
  for (const entry of effectiveEntries(resource)) {
    const value = entry[key];
    const other = value && context.inventory.otherPublisher(resource, value);
    if (!other) continue;
    const what = typeof value === 'string' ? `publishes ${quote(value.toLowerCase())}` : `pins node port ${value}`;
    const message = `${mention(other, resource, 'Another hosted cluster')} also ${what}`;
    const field = key === 'hostname' ? hostnameField(entry) : nodePortField(entry);
    report(field, message, { id: what, reads: ['metadata.name'], restsOn: [keyOf(other)] });
  }
}

function nodePortField(entry: PublishingEntry): string {
  return strategyField(entry, 'nodePort.port');
}

export const PUBLISHING_RULES: HostedRule[] = [
  {
    id: 'publishing-entry-missing',
    severity: 'error',
    summary: '`spec.services` lacks a service that the operator needs.',
    reason:
      'The schema counts entries but not which ones, and the operator stops without any of the four. External OIDC needs no OAuthServer, and a HostedControlPlane with Ignition switched off needs no Ignition.',
    fix: 'add an entry for it',
    check({ resource }, report) {
      const { entries, externalOidc, annotations, controlPlane } = resource;
      for (const service of entries ? PUBLISHED_SERVICES.keys() : []) {
        const switchedOff = service === 'Ignition' && DISABLE_IGNITION in annotations;
        if (entryOf(resource, service) || (service === 'OAuthServer' && externalOidc) || (switchedOff && controlPlane))
          continue;
        const reads = (entries ?? []).map(({ field }) => `${field}.service`);
        if (service === 'OAuthServer') reads.push('spec.configuration.authentication.type');
        report('spec.services', `Service ${service} has no entry, and HyperShift stops reconciling without one`, {
          onlyWarn: switchedOff,
          reads,
        });
      }
    },
  },
  {
    id: 'publishing-entry-duplicate',
    severity: 'warning',
    summary: 'A service is listed twice.',
    reason: 'The operator uses the first entry and ignores the other.',
    fix: 'remove one of the two',
    check({ resource }, report) {
      for (const { field, service } of repeats(resource.entries ?? [], (entry) => entry.service)) {
        if (PUBLISHED_SERVICES.has(service))
          report(`${field}.service`, `Duplicate entry for ${service}: HyperShift uses only the first`);
      }
    },
  },
  {
    id: 'publishing-strategy-unsupported',
    severity: 'error',
    summary: 'The operator cannot publish a service with this strategy.',
    reason:
      '`None` and `S3` suit none of the four services, and on IBMCloud `LoadBalancer` suits only APIServer and Konnectivity.',
    fix: 'use Route or NodePort',
    check({ resource }, report) {
      for (const entry of effectiveEntries(resource)) {
        const { service, strategy } = entry;
        if (strategy === 'Route' || strategy === 'NodePort') continue;
        if (strategy === 'LoadBalancer' && (!resource.ibmCloud || TAKE_LOAD_BALANCER.includes(service))) continue;
        report(strategyField(entry, 'type'), `Unsupported value ${quote(strategy)} for ${service}`);
      }
    },
  },
  {
    id: 'api-hostname-missing',
    severity: 'error',
    unsafe: true,
    summary: 'On IBMCloud, APIServer uses Route without a hostname.',
    reason: "The API's host stays empty, and the operator fails on every reconcile.",
    fix: 'set the DNS name that clients will connect to',
    check({ resource }, report) {
      const entry = entryOf(resource, 'APIServer');
      if (resource.ibmCloud && entry?.strategy === 'Route' && !entry.hostname)
        report(hostnameField(entry), 'Required value when APIServer is published by Route');
    },
  },
  {
    id: 'route-hostname-missing',
    severity: 'warning',
    summary: 'On IBMCloud, another service uses Route without a hostname.',
    reason:
      "Its name then comes from the management cluster's ingress, and no load balancer policy can be made for it.",
    fix: 'set a DNS name',
    check({ resource }, report) {
      for (const entry of effectiveEntries(resource)) {
        if (!resource.ibmCloud || entry.strategy !== 'Route' || entry.hostname || entry.service === 'APIServer')
          continue;
        report(hostnameField(entry), `Without a hostname, no load balancer can route to ${entry.service}`);
      }
    },
  },
  {
    id: 'publishing-hostname-duplicate',
    severity: 'error',
    unsafe: true,
    summary: 'Two entries have the same hostname.',
    reason: 'One name cannot reach two services. The operator marks the configuration invalid and stops.',
    fix: 'give each service its own hostname',
    check({ resource }, report) {
      for (const entry of repeats(resource.entries ?? [], ({ hostname }) => hostname?.toLowerCase())) {
        report(hostnameField(entry), `Duplicate hostname ${quote(entry.hostname?.toLowerCase() ?? '')}`);
      }
    },
  },
  {
    id: 'node-port-duplicate',
    severity: 'error',
    summary: 'Two entries pin the same node port.',
    reason: 'The API server refuses the second Service.',
    fix: 'give each service its own port',
    check({ resource }, report) {
      const effective = new Set(effectiveEntries(resource));
      for (const entry of repeats(resource.entries ?? [], (it) => (effective.has(it) ? it.nodePort : undefined))) {
        report(nodePortField(entry), `Duplicate node port ${entry.nodePort ?? ''}`);
      }
    },
  },
  {
    id: 'publishing-hostname-taken',
    severity: 'warning',
    summary: 'Another hosted cluster publishes the same hostname.',
    reason: 'A DNS name leads to one control plane, so the clients and nodes of the other reach the wrong cluster.',
    fix: 'give each cluster its own hostnames',
    check: (subject, report) => checkTaken(subject, 'hostname', report),
  },
  {
    id: 'node-port-taken',
    severity: 'warning',
    summary: 'Another hosted cluster pins the same node port.',
    reason:
      "Node ports belong to the whole management cluster, so the API server refuses the second cluster's Service.",
    fix: 'pin a free port, or leave the port unset',
    check: (subject, report) => checkTaken(subject, 'nodePort', report),
  },
  {
    id: 'node-port-out-of-range',
    severity: 'error',
    summary: "A pinned node port is outside the management cluster's range.",
    reason: 'The API server refuses the Service. The range can be configured, so any real port number only warns.',
    fix: `use ${rangeText(DEFAULT_NODE_PORTS)}`,
    check({ resource }, report) {
      for (const entry of effectiveEntries(resource)) {
        const { nodePort, service: within } = entry;
        if (nodePort === undefined || inRange(nodePort, DEFAULT_NODE_PORTS)) continue;
        const onlyWarn = inRange(nodePort, PORTS);
        const message = onlyWarn
          ? `Port ${nodePort} is outside the default node port range`
          : invalidNumber('port', nodePort);
        report(nodePortField(entry), message, {
          within,
          onlyWarn,
          fix: rangeFix(nodePort, DEFAULT_NODE_PORTS),
        });
      }
    },
  },
  {
    id: 'api-server-address-missing',
    severity: 'warning',
    summary: '`spec.networking.apiServer` lacks `advertiseAddress` or `port`.',
    reason:
      'From 4.20 the operator reads both on IBMCloud without checking that they are set. Neither can change once set.',
    fix: 'set advertiseAddress and port (IBM uses 172.20.0.1 and 2040)',
    check({ resource }, report) {
      for (const key of ['advertiseAddress', 'port'] as const) {
        if (!resource.ibmCloud || resource.apiServer[key] !== undefined) continue;
        report(
          `spec.networking.apiServer.${key}`,
          'The control plane operator of 4.20 and later crashes when this is unset',
          { id: key },
        );
      }
    },
  },
  {
    id: 'publishing-hostname-changed',
    severity: 'warning',
    when: 'update',
    summary: "An update changes a service's hostname or address.",
    reason: 'Existing nodes and kubeconfigs still connect to the old one.',
    fix: 'keep it reachable until they are updated',
    check({ resource }, report, before) {
      for (const entry of effectiveEntries(resource)) {
        const old = before && entryOf(before.resource, entry.service);
        const name = old?.hostname ?? old?.address;
        if (!name || old?.strategy !== entry.strategy) continue;
        if (name.toLowerCase() === (entry.hostname ?? entry.address)?.toLowerCase()) continue;
        const field = old.hostname ? hostnameField(entry) : strategyField(entry, 'nodePort.address');
        report(field, `Existing nodes and kubeconfigs still use ${quote(name)}`, {
          reads: [strategyField(entry, 'type')],
        });
      }
    },
  },
  {
    id: 'node-port-pin-changed',
    severity: 'warning',
    when: 'update',
    summary: 'An update pins another node port.',
    reason: "The operator never moves an allocated port, except Ignition's, whose old port nodes may still use.",
    fix: 'pin the port that the Service has',
    check({ resource }, report, before) {
      for (const entry of effectiveEntries(resource)) {
        const old = before && entryOf(before.resource, entry.service);
        if (old?.strategy !== 'NodePort' || !entry.nodePort || entry.nodePort === old.nodePort) continue;
        // No Service was ever made on a port that does not exist.
        if (!inRange(old.nodePort ?? 1, PORTS)) continue;
        const message =
          entry.service === 'Ignition'
            ? 'Existing nodes still use the old port'
            : 'HyperShift does not move an existing Service to another node port';
        report(nodePortField(entry), message);
      }
    },
  },
];
