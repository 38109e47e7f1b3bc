import { entryOf, PUBLISHED_SERVICES } from '../../model/hosted.ts';
import { DISABLE_IGNITION } from '../../model/names.ts';
import { inRange, PORTS, rangeFix, rangeText, type Range } from '../../model/limits.ts';
import { repeats } from '../lists.ts';
import { quote } from '../wording.ts';
import { effectiveEntries, hostnameField, strategyField, type HostedRule } from './entries.ts';

const DEFAULT_NODE_PORTS: Range = [30000, 32767];
const TAKE_LOAD_BALANCER = ['APIServer', 'Konnectivity'];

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
        report('spec.services', `the operator stops without ${service}`, { onlyWarn: switchedOff, reads });
      }
    },
  },
  {
    id: 'publishing-entry-duplicate',
    severity: 'warning',
    summary: 'A service is listed twice.',
    reason: 'The operator uses the first entry and ignores the other.',
    fix: 'remove one',
    check({ resource }, report) {
      for (const { field, service } of repeats(resource.entries ?? [], (entry) => entry.service)) {
        if (PUBLISHED_SERVICES.has(service)) report(`${field}.service`, `only the first ${service} entry counts`);
      }
    },
  },
  {
    id: 'publishing-strategy-unsupported',
    severity: 'error',
    summary: 'The operator cannot publish a service with this strategy.',
    reason: '`None` and `S3` suit none of the four services, and `LoadBalancer` only APIServer and Konnectivity.',
    fix: 'use Route or NodePort',
    check({ resource }, report) {
      for (const entry of effectiveEntries(resource)) {
        const { service, strategy } = entry;
        if (strategy === 'Route' || strategy === 'NodePort') continue;
        if (strategy === 'LoadBalancer' && TAKE_LOAD_BALANCER.includes(service)) continue;
        report(strategyField(entry, 'type'), `${service} cannot use ${quote(strategy)}`);
      }
    },
  },
  {
    id: 'api-hostname-missing',
    severity: 'error',
    unsafe: true,
    summary: 'APIServer uses Route without a hostname.',
    reason: "The API's host stays empty, and the operator fails on every pass.",
    fix: 'set the DNS name that clients will dial',
    check({ resource }, report) {
      const entry = entryOf(resource, 'APIServer');
      if (entry?.strategy === 'Route' && !entry.hostname)
        report(hostnameField(entry), 'APIServer needs one under Route');
    },
  },
  {
    id: 'route-hostname-missing',
    severity: 'warning',
    summary: 'Another service uses Route without a hostname.',
    reason:
      "Its name then comes from the management cluster's ingress, and no load balancer policy can be made for it.",
    fix: 'set a DNS name',
    check({ resource }, report) {
      for (const entry of effectiveEntries(resource)) {
        if (entry.strategy !== 'Route' || entry.hostname || entry.service === 'APIServer') continue;
        report(hostnameField(entry), `without it nothing routes to ${entry.service}`);
      }
    },
  },
  {
    id: 'publishing-hostname-duplicate',
    severity: 'error',
    unsafe: true,
    summary: 'Two entries have the same hostname.',
    reason: 'One name cannot reach two services. The operator marks the configuration invalid and stops.',
    fix: 'give each its own',
    check({ resource }, report) {
      for (const entry of repeats(resource.entries ?? [], ({ hostname }) => hostname?.toLowerCase())) {
        report(hostnameField(entry), `${quote(entry.hostname?.toLowerCase() ?? '')} is used twice`);
      }
    },
  },
  {
    id: 'node-port-duplicate',
    severity: 'error',
    summary: 'Two entries pin the same node port.',
    reason: 'The API server refuses the second Service.',
    fix: 'give each its own',
    check({ resource }, report) {
      const effective = new Set(effectiveEntries(resource));
      for (const entry of repeats(resource.entries ?? [], (it) => (effective.has(it) ? it.nodePort : undefined))) {
        report(strategyField(entry, 'nodePort.port'), `${entry.nodePort ?? ''} is used twice`);
      }
    },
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
        const message = onlyWarn ? `${nodePort} is outside the default range` : 'is no port number';
        report(strategyField(entry, 'nodePort.port'), message, {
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
    fix: 'set both, as IBM does to 172.20.0.1 and 2040',
    check({ resource }, report) {
      for (const key of ['advertiseAddress', 'port'] as const) {
        if (resource.apiServer[key] !== undefined) continue;
        report(`spec.networking.apiServer.${key}`, 'operators from 4.20 crash without it', { id: key });
      }
    },
  },
  {
    id: 'publishing-hostname-changed',
    severity: 'warning',
    when: 'update',
    summary: "An update changes a service's hostname or address.",
    reason: 'Existing nodes and kubeconfigs still dial the old one.',
    fix: 'keep it reachable until they are replaced',
    check({ resource }, report, before) {
      for (const entry of effectiveEntries(resource)) {
        const old = before && entryOf(before.resource, entry.service);
        const name = old?.hostname ?? old?.address;
        if (!name || old?.strategy !== entry.strategy) continue;
        if (name.toLowerCase() === (entry.hostname ?? entry.address)?.toLowerCase()) continue;
        const field = old.hostname ? hostnameField(entry) : strategyField(entry, 'nodePort.address');
        report(field, `nodes still dial ${quote(name)}`, { reads: [strategyField(entry, 'type')] });
      }
    },
  },
  {
    id: 'node-port-pin-changed',
    severity: 'warning',
    when: 'update',
    summary: 'An update pins another node port.',
    reason: "The operator never moves an allocated port, except Ignition's, whose old port nodes may still dial.",
    fix: 'pin the port that the Service has',
    check({ resource }, report, before) {
      for (const entry of effectiveEntries(resource)) {
        const old = before && entryOf(before.resource, entry.service);
        if (old?.strategy !== 'NodePort' || !entry.nodePort || entry.nodePort === old.nodePort) continue;
        // No Service was ever made on a port that does not exist.
        if (!inRange(old.nodePort ?? 1, PORTS)) continue;
        const message =
          entry.service === 'Ignition' ? 'nodes still dial the old port' : 'an existing Service keeps its port';
        report(strategyField(entry, 'nodePort.port'), message);
      }
    },
  },
];
