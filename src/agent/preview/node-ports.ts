// Node ports that a plan needs, and that the API server has yet to allocate.
import type { KubeObject } from '../../model/object.ts';
import { read, type Service } from '../../model/read.ts';
import type { Fleet } from './fleet.ts';

export const NEW_NODE_PORT = '<new>';

/** Hands out numbers that no real port has, for the node ports that the API server has yet to allocate. */
export class NewNodePorts {
  static readonly #FIRST = 9_900_000;
  #next = NewNodePorts.#FIRST;

  allocate(): number {
    return this.#next++;
  }

  /** A copy in which those ports are 0 as numbers, and `<new>` in texts. */
  hideIn<T>(output: T): T {
    const isNew = (port: number): boolean => port >= NewNodePorts.#FIRST && port < this.#next;
    return JSON.parse(JSON.stringify(output), (_, value: unknown) => {
      if (typeof value === 'number') return isNew(value) ? 0 : value;
      if (typeof value !== 'string') return value;
      return value.replace(/(?<![\w-])\d{7}\b/g, (digits) => (isNew(Number(digits)) ? NEW_NODE_PORT : digits));
    }) as T;
  }
}

/** As the API server does: a port keeps the node port that its name had, and any other gets a new one. */
export function withNodePorts(service: Service, old: Service | undefined, nodePorts: NewNodePorts): Service {
  const { serviceType, allocatesNodePorts, local } = service;
  const isLoadBalancer = serviceType === 'LoadBalancer';
  const hasNodePorts = isLoadBalancer || serviceType === 'NodePort';
  const taken = new Set(service.ports.map(({ nodePort }) => nodePort));
  const ports = service.ports.map((port) => {
    if (!hasNodePorts) return { ...port, nodePort: undefined };
    if (port.nodePort ?? (isLoadBalancer && !allocatesNodePorts)) return port;
    const kept = old?.ports.find(({ name, nodePort }) => name === port.name && !taken.has(nodePort))?.nodePort;
    return { ...port, nodePort: kept ?? nodePorts.allocate() };
  });
  const checkPort = service.healthCheckNodePort ?? old?.healthCheckNodePort;
  return {
    ...service,
    ports,
    healthCheckNodePort: isLoadBalancer && local ? (checkPort ?? nodePorts.allocate()) : undefined,
  };
}

/** Puts those of the Services that do not exist yet into the fleet's inventory. Returns whether there were any. */
export function assumeServices({ inventory }: Fleet, objects: KubeObject[], nodePorts: NewNodePorts): boolean {
  const missing = objects.map(read).filter((it): it is Service => it?.type === 'service' && !inventory.get(it));
  for (const service of missing) inventory.put(withNodePorts(service, undefined, nodePorts));
  return missing.length > 0;
}
