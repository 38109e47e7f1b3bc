// The VPC cannot reach a ClusterIP Service, so the agent keeps a NodePort Service for each, and a NetworkPolicy for them.
import type { Inventory } from '../model/inventory.ts';
import { MAKER_LABEL, OUR_NAME } from '../model/names.ts';
import type { KubeObject } from '../model/object.ts';
import type { Hosted, Service } from '../model/read.ts';

export interface RoutedService {
  name: string;
  hostname: string;
  /** Where the selector and target port come from. */
  origin: Service | undefined;
  needsOwnService: boolean;
  nodePort: number | undefined;
}

function ownName(name: string): string {
  return `${OUR_NAME}-${name}`;
}

/** A node port that the Service kept is used as it is. Our own Service, once made, stays: leaving it costs a write for each node. */
export function nodePortOf(
  namespace: string,
  name: string,
  inventory: Inventory,
): Omit<RoutedService, 'name' | 'hostname'> {
  const original = inventory.service(namespace, name);
  const own = inventory.service(namespace, ownName(name));
  const needsOwnService = own !== undefined || (original !== undefined && original.serviceType !== 'NodePort');
  return {
    origin: original ?? own,
    needsOwnService,
    nodePort: (needsOwnService ? own : original)?.ports[0]?.nodePort,
  };
}

export function ownedObjectsOf(controlPlane: Hosted, published: RoutedService[]): KubeObject[] {
  const { apiVersion, kind, namespace, name, uid } = controlPlane;
  // Not the original's labels: monitoring selects on those, and would scrape twice.
  const metadata = {
    namespace,
    labels: { [MAKER_LABEL]: OUR_NAME },
    ownerReferences: [{ apiVersion, kind, name, uid }],
  };
  const services = published.flatMap(({ name: service, origin, needsOwnService }): KubeObject[] => {
    const port = origin?.ports[0];
    if (!needsOwnService || !origin || !port) return [];
    const ports = [{ name: 'published', protocol: 'TCP', port: port.port, targetPort: port.targetPort }];
    const spec = { type: 'NodePort', selector: origin.selector, ports };
    return [{ apiVersion: 'v1', kind: 'Service', metadata: { ...metadata, name: ownName(service) }, spec }];
  });
  if (services.length === 0) return [];
  const policy = {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    metadata: { ...metadata, name: ownName('node-ports') },
    spec: policySpec(published.flatMap(({ origin }) => origin ?? [])),
  };
  return [policy, ...services];
}

function policySpec(services: Service[]): object {
  const apps = [...new Set(services.map(({ selector }) => selector.app))];
  const ports = [...new Set(services.flatMap((service) => service.ports[0]?.targetPort ?? []))];
  return {
    podSelector: apps.includes(undefined) ? {} : { matchExpressions: [{ key: 'app', operator: 'In', values: apps }] },
    policyTypes: ['Ingress'],
    // A policy also isolates the pods that it selects. Where no other does yet, their neighbours must still get in.
    ingress: [{ ports: ports.map((port) => ({ protocol: 'TCP', port })) }, { from: [{ podSelector: {} }] }],
  };
}
