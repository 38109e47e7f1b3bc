// The VPC cannot reach a ClusterIP Service, so each gets a NodePort sibling, and the policy that lets its traffic in.
import type { Inventory } from '../../model/inventory.ts';
import { MAKER_LABEL, OUR_NAME } from '../../model/names.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Hosted, Service } from '../../model/read.ts';

export interface Published {
  name: string;
  hostname: string;
  /** Where the selector and target port come from. */
  origin: Service | undefined;
  needsSibling: boolean;
  nodePort: number | undefined;
}

function siblingName(name: string): string {
  return `${OUR_NAME}-${name}`;
}

/** A kept node port serves as it is. A sibling, once made, stays in use: moving off it would cost a write a node. */
export function nodePortOf(
  namespace: string,
  name: string,
  inventory: Inventory,
): Omit<Published, 'name' | 'hostname'> {
  const original = inventory.service(namespace, name);
  const sibling = inventory.service(namespace, siblingName(name));
  const needsSibling = sibling !== undefined || (original !== undefined && original.serviceType !== 'NodePort');
  return {
    origin: original ?? sibling,
    needsSibling,
    nodePort: (needsSibling ? sibling : original)?.ports[0]?.nodePort,
  };
}

export function companionsOf(controlPlane: Hosted, published: Published[]): KubeObject[] {
  const { apiVersion, kind, namespace, name, uid } = controlPlane;
  // Not the original's labels: monitoring selects on those, and would scrape twice.
  const metadata = {
    namespace,
    labels: { [MAKER_LABEL]: OUR_NAME },
    ownerReferences: [{ apiVersion, kind, name, uid }],
  };
  const siblings = published.flatMap(({ name: service, origin, needsSibling }): KubeObject[] => {
    const port = origin?.ports[0];
    if (!needsSibling || !origin || !port) return [];
    const ports = [{ name: 'published', protocol: 'TCP', port: port.port, targetPort: port.targetPort }];
    const spec = { type: 'NodePort', selector: origin.selector, ports };
    return [{ apiVersion: 'v1', kind: 'Service', metadata: { ...metadata, name: siblingName(service) }, spec }];
  });
  if (siblings.length === 0) return [];
  const policy = {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    metadata: { ...metadata, name: siblingName('node-ports') },
    spec: policySpec(published.flatMap(({ origin }) => origin ?? [])),
  };
  return [policy, ...siblings];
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
