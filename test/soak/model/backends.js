// Which backends answer, given the objects: the simulator is told of each change.
import { instanceOf, isReadyNode, podNodesOf } from './nodes.js';
import { addressOf, annotation, isMachine, TRUE_ADDRESS } from './objects.js';

const KINDS = /^(Node|Service|EndpointSlice|IBM\w+Machine)$/;

export class Backends {
  /** Whether each `target` or `target:port` that was ever seen is alive. */
  #alive = new Map();
  #nodePorts = new Set();
  /** Targets that a step has stopped, whatever their objects say. */
  stopped = new Set();

  constructor(simulator) {
    this.simulator = simulator;
  }

  /** `changed` is the object that changed, if one did. */
  update(all, changed) {
    if (changed && !KINDS.test(changed.kind)) return;
    const nodes = all.filter(({ kind }) => kind === 'Node');
    const targetsOf = (node) => [addressOf(node), instanceOf(node)].filter(Boolean);
    const running = new Set([
      ...nodes.filter(isReadyNode).flatMap(targetsOf),
      ...all.filter(isMachine).flatMap((machine) => annotation(machine, TRUE_ADDRESS) ?? addressOf(machine) ?? []),
    ]);
    const known = [...this.#alive.keys()].filter((key) => !key.includes(':'));
    for (const target of new Set([...known, ...running, ...nodes.flatMap(targetsOf), ...this.stopped]))
      this.#set({ target, alive: running.has(target) && !this.stopped.has(target) });

    const services = all.filter(({ kind }) => kind === 'Service');
    const open = new Set(services.flatMap(({ spec }) => spec.ports.flatMap(({ nodePort }) => nodePort ?? [])));
    for (const port of [...open, ...this.#nodePorts].filter((it) => open.has(it) !== this.#nodePorts.has(it)))
      for (const target of nodes.flatMap(targetsOf)) this.#set({ target, port, alive: open.has(port) });
    this.#nodePorts = open;

    // A health check node port that was given up stays as it was, so that an outage is the agent's doing alone.
    for (const service of services.filter(({ spec }) => spec.healthCheckNodePort)) {
      const podNodes = podNodesOf(service, all);
      for (const node of nodes) {
        const alive = podNodes.includes(node.metadata.name);
        for (const target of targetsOf(node)) this.#set({ target, port: service.spec.healthCheckNodePort, alive });
      }
    }
  }

  #set(state) {
    const key = state.port ? `${state.target}:${state.port}` : state.target;
    if ((this.#alive.get(key) ?? true) !== state.alive) this.simulator.setBackend(state);
    this.#alive.set(key, state.alive);
  }
}
