// After a migration to Route, the live Service is the only record of the node port that old nodes still dial.
import { entryOfService, PUBLISHED_SERVICES, type PublishingEntry } from '../../model/hosted.ts';
import type { Service } from '../../model/read.ts';
import type { ServicePort } from '../../model/service.ts';
import { controlPlaneKeys } from '../context-keys.ts';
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
    const heir = byName.get(port.name) ?? byPort.get(port.port) ?? sole;
    if (heir) byPort.delete(heir.port);
    return { old: port, now: heir };
  });
}

export const NODE_PORT_RULES: RuleDefinition<Subject<Service>>[] = [
  {
    id: NODE_PORT_KEPT,
    severity: 'error',
    when: 'mutation',
    summary: 'A published NodePort Service is turned into ClusterIP, or its port is renamed without a number.',
    reason:
      'Either frees the port that old nodes dial, and operators up to 4.18 do it on every pass. lbwarden puts the type and number back and warns. It denies the change only if it could not put them back.',
    fix: 'to give the port up, delete the Service',
    check({ resource }, report, before) {
      if (resource.serviceType === 'NodePort' || resource.serviceType === 'LoadBalancer') return;
      if (!before || !keepingEntry(before)) return;
      report('spec.type', 'this frees a node port that nodes dial', { restsOn: controlPlaneKeys(resource) });
    },
  },
  {
    id: 'node-port-changed',
    severity: 'error',
    when: 'update',
    summary: 'A published NodePort Service gets another number or, under Route, the type LoadBalancer.',
    reason:
      'Nodes that have not been updated still dial the old port, and the operator turns a LoadBalancer into ClusterIP. Under the NodePort strategy the pinned number passes, and any other warns.',
    fix: 'keep it, or delete the Service to give it up',
    check({ resource }, report, before) {
      const entry = before && keepingEntry(before);
      if (!entry) return;
      const routed = entry.strategy === 'Route';
      const restsOn = controlPlaneKeys(resource);
      if (resource.serviceType === 'LoadBalancer' && routed) {
        report('spec.type', 'the operator would turn it into ClusterIP and free its node port', { restsOn });
      }
      if (resource.serviceType !== 'NodePort' && resource.serviceType !== 'LoadBalancer') return;
      for (const { old, now } of unkeptPorts(resource, before.resource)) {
        // Kubernetes carries an omitted number over to the port of the same name.
        if (now && (now.nodePort === undefined ? now.name === old.name : now.nodePort === entry.nodePort)) continue;
        const field = now ? `${now.field}.nodePort` : 'spec.ports';
        report(field, `nodes still dial ${old.nodePort ?? ''}`, {
          onlyWarn: !routed || !now,
          restsOn,
          reads: ['spec.ports'],
        });
      }
    },
  },
  {
    id: 'node-port-deleted',
    severity: 'warning',
    when: 'delete',
    summary: 'A published NodePort Service is deleted.',
    reason: "Its port is freed at once. A denial would hang the namespace's teardown, so no policy can deny it.",
    fix: 'make sure that no node still dials it',
    check(subject, report) {
      for (const { field, nodePort } of keepingEntry(subject) ? subject.resource.ports : []) {
        if (nodePort) report(`${field}.nodePort`, `this frees node port ${nodePort}`, { onlyWarn: true });
      }
    },
  },
];
