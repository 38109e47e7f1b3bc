// The product's sync loop, one term as leader at a time, or two.
import { Registry } from 'prom-client';
import { runSyncLoop } from '../../../src/agent/loop.ts';
import { AgentMetrics } from '../../../src/agent/metrics.ts';
import { IbmApi } from '../../../src/cloud/ibm/api.ts';
import { createIbmDriver } from '../../../src/cloud/ibm/driver.ts';
import { watchInventory } from '../../../src/kube/inventory-cache.ts';
import { KINDS } from '../../../src/model/kinds.ts';
import { INSTALLATION } from '../model/sources.js';
import { kubeClient } from './kube-client.js';
import { Link } from './link.js';
import { connectCloud } from './transports.js';

/** The product's defaults. */
export const PACE = { resyncMs: 300_000, readsPerSecond: 10 };
/** A standby waits this long for a dead leader's Lease. */
const LEASE_MS = 15_000;
const SETTINGS = {
  installation: INSTALLATION,
  writeNamespaces: ['*'],
  home: { region: 'us-south', subnets: ['sandbox-subnet-1', 'sandbox-subnet-2'], resourceGroup: 'default' },
};
/** What a bug in the agent throws, as opposed to a failed call. */
const BUG = /is not a function|is not iterable|Cannot read properties|handler failed/;

export class Agents {
  /** The oldest first. */
  leading = [];
  #started = 0;

  constructor(stage) {
    this.stage = stage;
    stage.witness.twoLeaders = () => this.leading.length > 1;
  }

  start() {
    const { stage } = this;
    const name = `agent${++this.#started}`;
    const term = new AbortController();
    const link = new Link(stage, () => agent.kill());
    const agent = {
      name,
      link,
      /** As when it finds its Lease gone: calls under way run to their end. */
      resign: () => {
        this.leading = this.leading.filter((other) => other !== agent);
        term.abort();
      },
      kill: () => {
        stage.note(`  ${name} dies`);
        link.alive = false;
        agent.resign();
        setTimeout(() => this.leading.length === 0 && this.start(), LEASE_MS);
      },
    };
    const log = this.#log(name, link);
    const client = kubeClient(stage, link);
    const metrics = new AgentMetrics(new Registry());
    const { transport, endpoints } = connectCloud(stage, { link, name, leading: term.signal });
    const driver = createIbmDriver(new IbmApi(transport, endpoints, SETTINGS.home.region, metrics.observer('ibm')));
    const kinds = Object.values(KINDS).filter(({ plural, group }) => !group || stage.served[plural]);
    const cache = watchInventory({ client, kinds, log, signal: term.signal });
    runSyncLoop({
      client,
      cache,
      clouds: () => driver,
      settings: SETTINGS,
      metrics,
      log,
      leading: term.signal,
      ...PACE,
    }).catch((error) => stage.witness.violations.push(`The agent crashed: ${error.stack}`));
    stage.note(`  ${name} leads`);
    this.leading.push(agent);
    return agent;
  }

  #log(name, link, context) {
    const { scan, note, witness } = this.stage;
    const line = (shown) => (fields, message) => {
      scan(fields);
      const text = `${name} logs: ${message} ${context?.name ?? ''} ${fields.error ?? ''}`;
      if (BUG.test(text)) witness.violations.push(text);
      if (shown && link.alive) note(`    ${text}`);
    };
    return {
      debug: line(true),
      info: line(false),
      warn: line(true),
      error: line(true),
      child: (fields) => this.#log(name, link, fields),
    };
  }
}
