// After a migration to Route, the live Service is the only record of the node port that old nodes still use.
import { entryOfService, PUBLISHED_SERVICES, type PublishingEntry } from '../../model/hosted.ts';
import type { Service } from '../../model/read.ts';
import type { ServicePort } from '../../model/service.ts';
import { controlPlaneKeys, keyOf } from '../context-keys.ts';
import type { RuleDefinition, Subject } from '../rule.ts';

export const NODE_PORT_KEPT = 'node-port-kept';
const PUBLISHED_NAMES = new Set(PUBLISHED_SERVICES.values());

export function mayHoldKeptPort({ name, serviceType }: Service): boolean {
  return serviceType === 'NodePort' && PUBLISHED_NAMES.has(name);
}

/** The entry under which a stored Service has to keep its node port. */
export function keepingEntry({ resource, context }: Subject<Service>): PublishingEntry | undefined {
  const controlPlane = mayHoldKeptPort(resource) ? context.inventory.controlPlaneIn(resource.namespace) : undefined;
  const entry = controlPlane && entryOfService(controlPlane, resource.name);
  return entry?.strategy === 'Route' || entry?.strategy === 'NodePort' ? entry : undefined;
}

/** Each stored port whose number the update does not spell out, with the port that takes its place. */
export function unkeptPorts(now: Service, old: Service): { old: ServicePort; now: ServicePort | undefined }[] {
  const numbers = new Set(now.ports.map(({ nodePort }) => nodePort));
  const oldNumbers = new Set(old.ports.map(({ nodePort }) => nodePort));
  const oldNames = new Set(old.ports.map(({ name }) => name));
  const free = now.ports.filter(({ nodePort }) => nodePort === undefined || !oldNumbers.has(nodePort));
  const byName = new Map(free.map((port) => [port.name, port]));
  const renamed = free.filter(({ name }) => !oldNames.has(name));
  const byPort = new Map(renamed.map((port) => [port.port, port]));
  const unkept = old.ports.filter(({ nodePort }) => nodePort !== undefined && !numbers.has(nodePort));
  const sole = old.ports.length === 1 && renamed.length === 1 ? renamed[0] : undefined;
  return unkept.map((port) => {
    const successor = byName.get(port.name) ?? byPort.get(port.port) ?? sole;
    if (successor) byPort.delete(successor.port);
    return { old: port, now: successor };
  });
}

export const NODE_PORT_RULES: RuleDefinition<Subject<Service>>[] = [
  {
    id: NODE_PORT_KEPT,
    severity: 'error',
    when: 'mutation',
    summary: 'A published NodePort Service is turned into ClusterIP, or its port is renamed without a number.',
    reason:
      'Either frees the port that old nodes connect to, and operators up to 4.18 do it on every reconcile. lbwarden puts the type and number back and warns. It denies the change only if it could not put them back.',
    fix: 'keep type NodePort, or delete the Service to free the port on purpose',
    check({ resource }, report, before) {
      if (resource.serviceType === 'NodePort' || resource.serviceType === 'LoadBalancer') return;
      if (!before || !keepingEntry(before)) return;
      report('spec.type', "This change frees a node port that the hosted cluster's nodes connect to", {
        restsOn: controlPlaneKeys(resource),
      });
    },
  },
  {
    id: 'node-port-changed',
    severity: 'error',
    when: 'update',
    summary: 'A published NodePort Service gets another number or, under Route, the type LoadBalancer.',
    reason:
      'Nodes that have not been updated still connect to the old port, and the operator turns a LoadBalancer into ClusterIP. Under the NodePort strategy the pinned number passes, and any other warns.',
    fix: 'undo the change, or delete the Service to free the port on purpose',
    check({ resource }, report, before) {
      const entry = before && keepingEntry(before);
      if (!entry) return;
      const routed = entry.strategy === 'Route';
      const restsOn = controlPlaneKeys(resource);
      if (resource.serviceType === 'LoadBalancer' && routed) {
        report('spec.type', 'HyperShift would turn a LoadBalancer into ClusterIP and free its node port', { restsOn });
      }
      if (resource.serviceType !== 'NodePort' && resource.serviceType !== 'LoadBalancer') return;
      for (const { old, now } of unkeptPorts(resource, before.resource)) {
        // Kubernetes carries an omitted number over to the port of the same name.
        if (now && (now.nodePort === undefined ? now.name === old.name : now.nodePort === entry.nodePort)) continue;
        const field = now ? `${now.field}.nodePort` : 'spec.ports';
        report(field, `The hosted cluster's nodes still connect to node port ${old.nodePort ?? ''}`, {
          onlyWarn: !routed || !now,
          restsOn,
          reads: ['spec.ports'],
        });
      }
    },
  },
  {
    id: 'node-port-not-pinned',
    severity: 'warning',
    summary: 'A published NodePort Service is not on the port that its control plane pins.',
    reason:
      "A restore that strips `nodePort` does this. The operator never moves an allocated port, except Ignition's, and nodes still connect to the pinned one.",
    fix: 'set nodePort to the pinned port',
    check({ resource, context }, report, before) {
      // node-port-changed reports a number that an update changes.
      if (!mayHoldKeptPort(resource) || before?.resource.serviceType === 'NodePort') return;
      const controlPlane = context.inventory.anyControlPlaneIn(resource.namespace);
      const entry = controlPlane && entryOfService(controlPlane, resource.name);
      const pinned = entry?.strategy === 'NodePort' && entry.service !== 'Ignition' ? entry.nodePort : undefined;
      const [first] = resource.ports;
      if (!controlPlane || !pinned || !first || resource.ports.some(({ nodePort }) => nodePort === pinned)) return;
      const found = first.nodePort ? `node port ${first.nodePort}` : 'no node port';
      report(`${first.field}.nodePort`, `The Service has ${found}, but its HostedControlPlane pins ${pinned}`, {
        fix: `set it to ${pinned}`,
        reads: ['spec.ports'],
        restsOn: [keyOf(controlPlane)],
      });
    },
  },
  {
    id: 'node-port-deleted',
    severity: 'warning',
    when: 'delete',
    summary: 'A published NodePort Service is deleted.',
    reason: "Its port is freed at once. A denial would hang the namespace's teardown, so no policy can deny it.",
    fix: 'make sure that no node still connects to it',
    check(subject, report) {
      for (const { field, nodePort } of keepingEntry(subject) ? subject.resource.ports : []) {
        if (nodePort)
          report(`${field}.nodePort`, `Deleting this Service frees node port ${nodePort}`, { onlyWarn: true });
      }
    },
  },
];
