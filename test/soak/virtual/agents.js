// The product's controller, one term as leader at a time, or two.
import { Registry } from 'prom-client';
import { runController } from '../../../src/agent/controller.ts';
import { AgentMetrics } from '../../../src/agent/metrics.ts';
import { readFleet } from '../../../src/agent/preview/fleet.ts';
import { findOrphans } from '../../../src/agent/preview/orphans.ts';
import { previewSources } from '../../../src/agent/preview/preview.ts';
import { IbmApi } from '../../../src/cloud/ibm/api.ts';
import { createIbmDriver } from '../../../src/cloud/ibm/driver.ts';
import { Limiter } from '../../../src/cloud/limiter.ts';
import { watchInventory } from '../../../src/kube/inventory-cache.ts';
import { ENDPOINT_SLICE, KINDS } from '../../../src/model/kinds.ts';
import { INSTALLATION } from '../model/objects.js';
import { Connection } from './connection.js';
import { kubeClient } from './kube-client.js';
import { connectCloud } from './transports.js';

/** The product's defaults. */
export const PACE = { resyncMs: 300_000, readsPerSecond: 10 };
/** A standby waits this long for a dead leader's Lease. */
const LEASE_MS = 15_000;
const SETTINGS = {
  installation: INSTALLATION,
  writeNamespaces: ['*'],
  defaultNetwork: { region: 'us-south', subnets: ['sandbox-subnet-1', 'sandbox-subnet-2'], resourceGroup: 'default' },
};
/** What a bug in the agent throws, as opposed to a failed call. */
const BUG = /is not a function|is not iterable|Cannot read properties|handler failed/;

/** After an outage of the API server, a watch backs off twice: before it is refused with 410, and before it lists. */
const REWATCH_MS = 30_000;

export class Agents {
  /** The oldest first. */
  leading = [];
  /** The changes that the agents have logged as made, as `{key, loadBalancer, change}`. */
  made = [];
  #started = 0;
  #settings = SETTINGS;
  #stopped = false;

  constructor(rig) {
    this.rig = rig;
    rig.recorder.twoLeaders = () => this.leading.length > 1;
    rig.recorder.nodesLaggedSince = (time) =>
      rig.injected.downUntil + REWATCH_MS >= time ||
      ['nodes', 'endpointslices'].some((it) => rig.injected.lagUntil[it] >= time);
    rig.recorder.leads = (writer) => this.leading.some(({ name }) => name === writer);
  }

  start() {
    const { rig } = this;
    const { clock } = rig;
    const name = `agent${++this.#started}`;
    const term = new AbortController();
    const connection = new Connection(rig, () => agent.kill());
    const agent = {
      name,
      connection,
      /** As when it finds its Lease gone: calls under way run to their end. */
      resign: () => {
        this.leading = this.leading.filter((other) => other !== agent);
        term.abort();
      },
      kill: () => {
        rig.note(`  ${name} dies`);
        connection.alive = false;
        agent.resign();
        clock.setTimer(LEASE_MS, () => this.startUnlessLeading());
      },
    };
    const log = this.#log(name, connection);
    const { client, clouds, metrics } = this.#connect(name, connection, term.signal);
    const kinds = [...Object.values(KINDS), ENDPOINT_SLICE].filter(({ plural, group }) => !group || rig.served[plural]);
    const cache = watchInventory({ client, kinds, log, clock, signal: term.signal });
    runController({
      client,
      cache,
      clouds,
      clock,
      settings: this.#settings,
      metrics,
      log,
      leading: term.signal,
      ...PACE,
    }).catch((error) => rig.recorder.violations.push(`The agent crashed: ${error.stack}`));
    rig.note(`  ${name} leads`);
    this.#stopped = false;
    this.leading.push(agent);
    return agent;
  }

  startUnlessLeading() {
    if (!this.#stopped && this.leading.length === 0) this.start();
  }

  /** No agent runs until the next `start`. */
  stop() {
    this.#stopped = true;
    for (const agent of this.leading) agent.kill();
  }

  restartWith(settings) {
    this.stop();
    this.#settings = { ...SETTINGS, ...settings };
    this.start();
  }

  /** What `lbwarden plan -A` finds. */
  async plan() {
    const { client, clouds } = this.#connect('plan', new Connection(this.rig), new AbortController().signal);
    const fleet = await readFleet(client, { settings: this.#settings }, this.rig.clock.now());
    return {
      sources: await previewSources(fleet, clouds),
      orphans: await findOrphans(fleet, clouds, [{ cloud: 'ibm', region: SETTINGS.defaultNetwork.region }]),
    };
  }

  #connect(name, connection, leading) {
    const { rig } = this;
    const metrics = new AgentMetrics(new Registry());
    const { transport, endpoints } = connectCloud(rig, { connection, name, leading });
    const api = new IbmApi(transport, endpoints, SETTINGS.defaultNetwork.region, metrics.observer('ibm'));
    const driver = createIbmDriver(
      api,
      rig.clock,
      new Limiter(connection.stallingClock(), PACE.readsPerSecond, leading),
    );
    return { client: kubeClient(rig, connection), clouds: () => driver, metrics };
  }

  #log(name, connection, context) {
    const { scan, note, recorder } = this.rig;
    const line = (shown) => (fields, message) => {
      scan(fields);
      if (message === 'cloud write')
        this.made.push({ key: `${context.kind}/${context.namespace}/${context.name}`, ...fields });
      const text = `${name} logs: ${message} ${context?.name ?? ''} ${fields.error ?? ''}`;
      if (BUG.test(text)) recorder.violations.push(text);
      if (shown && connection.alive) note(`    ${text}`);
    };
    return {
      debug: line(true),
      info: line(false),
      warn: line(true),
      error: line(true),
      child: (fields) => this.#log(name, connection, fields),
    };
  }
}
