// The faults of a run on the virtual clock.
import { keyOf } from '../model/objects.js';
import { changeCloudFaults } from '../steps/cloud-faults.js';
import { copyOf } from '../steps/lifecycle.js';
import { refTo } from './api-server.js';

export const noFaults = () => ({
  hang: 0,
  writeHang: 0,
  kubernetesError: 0,
  downUntil: 0,
  lagUntil: {},
  held: [],
  cloudLatencyMs: 0,
});

export function virtualFaults({ random, injected, server, recorder, served, clock }, agents) {
  return {
    "change the cloud's faults": [4, changeCloudFaults()],
    'let calls hang, or not': [3, () => `${(injected.hang = random.pick([0, 0, 0.005, 0.02]))}`],
    'let writes hang, or not': [3, () => `${(injected.writeHang = random.pick([0, 0.05, 0.25]))}`],
    'let Kubernetes calls fail, or not': [2, () => `${(injected.kubernetesError = random.pick([0, 0, 0.03, 0.15]))}`],
    'let watches lag': [
      6,
      () => {
        const watched = new Set(
          recorder
            .objects()
            .map((object) => refTo(object).plural)
            .filter((plural) => served[plural] ?? ['services', 'nodes'].includes(plural)),
        );
        const [plurals, ms] = [[...watched].filter(() => random.chance(0.3)), random.between(5000, 300_000)];
        for (const plural of plurals) injected.lagUntil[plural] = clock.now() + ms;
        return plurals.length > 0 && `${plurals} for ${ms} ms`;
      },
    ],
    'restart the API server': [
      2,
      () => {
        const ms = random.between(1000, 60_000);
        injected.downUntil = clock.now() + ms;
        injected.restarts++;
        server.compacted = server.events.length;
        for (const listener of server.listeners) listener();
        return `down for ${ms} ms`;
      },
    ],
    'kill the agent at a coming call': [
      5,
      () => {
        const agent = random.pick(agents.leading);
        if (!agent) return false;
        const onlyWritesCount = random.chance(0.7);
        Object.assign(agent.connection, { onlyWritesCount, lastCalls: random.between(1, onlyWritesCount ? 6 : 40) });
        return `${agent.name} at ${onlyWritesCount ? 'write' : 'call'} ${agent.connection.lastCalls}`;
      },
    ],
    'start a second leader': [
      2,
      () => {
        if (agents.leading.length !== 1) return false;
        const ms = random.between(5000, 200_000);
        clock.setTimer(ms, agents.leading[0].resign);
        clock.setTimer(ms, () => agents.startUnlessLeading());
        return `${agents.start().name}, both for ${ms} ms`;
      },
    ],
    'restore a source from a backup': [
      2,
      () => {
        const isLive = ({ metadata }) => !metadata.deletionTimestamp;
        const source = random.pick(
          recorder
            .sources()
            .filter(
              ({ object }) =>
                isLive(object) && isLive(server.get({ plural: 'namespaces', name: object.metadata.namespace })),
            ),
        );
        if (!source) return false;
        const objects = [source.object, ...source.machines.filter(isLive)];
        for (const object of objects) server.delete(refTo(object), { outright: true });
        for (const object of objects) server.create(copyOf(object));
        return keyOf(source.object);
      },
    ],
  };
}
