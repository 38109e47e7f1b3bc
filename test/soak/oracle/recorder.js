// Sees every change to Kubernetes and every call to the cloud, and keeps the facts that the oracle checks against.
import { isDeepStrictEqual } from 'node:util';
import { markOf, sourcePrefix } from '../../../src/model/mark.ts';
import { Backends } from '../model/backends.js';
import {
  addressOf,
  annotation,
  clusterNameOf,
  hasFinalizer,
  INSTALLATION,
  isMachine,
  keyOf,
  memberKey,
  RELEASED,
  RIVAL,
} from '../model/objects.js';
import { sourceOf, sourcesOf } from '../model/sources.js';
import { checkCloudWrite } from './cloud-writes.js';
import { Timeline } from './timeline.js';

const NO_FAULTS = { conflict: 0, throttle: 0, serverError: 0, nonJsonError: 0, hang: 0, lostReply: 0, tokenError: 0 };
const QUERY = '?version=2026-03-24&generation=2';

export class Recorder {
  violations = [];
  agentWrites = { cloud: 0, kubernetes: 0 };
  /** `{key, slot, by: 'agent' | 'provider'}` by load balancer id. Any other load balancer is a stranger's. */
  owners = new Map();
  /** `{by: 'agent' | 'provider' | 'hand', writer, at, late, raced, twoLeaders}` by the id of whatever a write made. */
  origins = new Map();
  /** The agent's load balancers that somebody deleted after their source had gone. */
  deletedOrphans = [];
  /** Whether two agents take themselves for the leader, where the run knows. */
  twoLeaders = () => false;
  /** Whether an agent is still the leader. Where the run does not know, it may have been replaced. */
  leads = () => false;
  /** Whether the run has held back the watch of Nodes or EndpointSlices since a time. */
  nodesLaggedSince = () => false;
  #objects = new Map();
  #all = [];
  #histories = new Map();
  #keysByPrefix = new Map();
  #unchecked = [];
  /** By load balancer id: its accepted writes as `{at, writer, late}`, and when the agent was last shown each health of a member. */
  #activity = new Map();
  #handle;
  #cloud;

  constructor(simulator, clock, note) {
    Object.assign(this, { simulator, clock, note });
    this.#handle = simulator.handle.bind(simulator);
    this.kubernetes = new Timeline(clock);
    this.clouds = new Timeline(clock);
    this.backends = new Backends(simulator);
  }

  objects() {
    return this.#all;
  }

  sources() {
    return sourcesOf(this.#all);
  }

  /** The result is shared, and must not be changed. */
  cloud() {
    const now = this.clock.now();
    if (this.#cloud?.at !== now) this.#cloud = { at: now, state: this.simulator.state() };
    return this.#cloud.state;
  }

  /** What has ever been true of a source, by its key. */
  historyOf(key) {
    if (!this.#histories.has(key))
      this.#histories.set(key, {
        addresses: new Set(),
        remembered: new Set(),
        published: new Set(),
        managedPorts: new Set(),
        forgotAt: 0,
        retained: false,
      });
    return this.#histories.get(key);
  }

  #activityOf(id) {
    if (!this.#activity.has(id)) this.#activity.set(id, { writes: [], shown: new Map(), poolNames: new Map() });
    return this.#activity.get(id);
  }

  keyMarkedBy(groupName = '') {
    return this.#keysByPrefix.get(groupName.slice(0, groupName.lastIndexOf('-') + 1));
  }

  /** `object` is undefined once it is gone. */
  stored(key, object) {
    const before = this.#objects.get(key);
    // Not by version alone: the reply to a write that takes the last finalizer has the old one.
    if (isDeepStrictEqual(before?.metadata, object?.metadata)) return;
    this.kubernetes.ends(this.#all);
    if (object) this.#objects.set(key, object);
    else this.#objects.delete(key);
    this.#all = [...this.#objects.values()];
    this.#remember(object ?? before, object === undefined);
    this.backends.update(this.#all, object ?? before);
    this.#noteUncontestedRival();
  }

  #remember(object, gone) {
    const { kind, metadata, spec } = object;
    if (kind === 'LoadBalancerSync') {
      const history = this.historyOf(`${spec.source.kind}/${metadata.namespace}/${spec.source.name}`);
      if (gone) Object.assign(history, { forgotAt: this.clock.now(), lostSync: true });
      for (const target of spec.targets ?? []) history.remembered.add(target);
    }
    if (isMachine(object)) {
      const key = `${kind.replace('Machine', 'Cluster')}/${metadata.namespace}/${clusterNameOf(object)}`;
      this.historyOf(key).addresses.add(addressOf(object));
    }
    const source = sourceOf(object, this.#all);
    // A Service that is released after a change of its type is no source from that very write on.
    if (annotation(object, RELEASED)) this.historyOf(keyOf(object)).retained = true;
    if (!source) return;
    const history = this.historyOf(keyOf(object));
    history.prefix ??= sourcePrefix(INSTALLATION, { kind, ...metadata });
    for (const { hostname } of object.status?.loadBalancer?.ingress ?? []) history.published.add(hostname);
    history.endpointHost = source.endpoint?.host;
    history.slots = source.loadBalancers.map(({ slot }) => slot);
    this.#keysByPrefix.set(history.prefix, source.key);
    if (source.retain || source.released || source.mode === 'none') history.retained = true;
    else if (hasFinalizer(object)) history.retained = false;
    if (source.mode !== 'manage') history.forgotAt = this.clock.now();
    else
      for (const { slot, listeners } of source.loadBalancers)
        for (const { port } of listeners) history.managedPorts.add(`${slot}:${port}`);
  }

  /** Allowance: once neither a cluster's status nor its LoadBalancerSync names its load balancer, a rival's is the only claim. */
  #noteUncontestedRival() {
    const rival = this.#all.find(({ kind, metadata }) => kind === 'IBMPowerVSCluster' && metadata.name === RIVAL);
    const claims = JSON.stringify(rival?.status ?? {});
    for (const [id, owner] of rival ? this.owners : []) {
      if (owner.by !== 'provider' || !claims.includes(id)) continue;
      const source = this.sources().find(({ key }) => key === owner.key);
      if (!JSON.stringify([source?.object.status, source?.sync?.spec]).includes(id)) owner.unclaimed = true;
    }
  }

  /**
   * A call of the agent `writer`. A write may rest on anything that has been true from `since` on. It is `late` if it
   * was held up on its way.
   */
  agentCall(request, { since, writer = 'agent', late = false }) {
    if (!request.path.startsWith('/v1/')) return this.#handle(request);
    if (request.method === 'GET') return this.#read(request);
    const { reply, made, ...traffic } = this.#write(request, { by: 'agent', writer, late });
    const { id } = traffic;
    const creation = made.find(({ hostname }) => hostname);
    if (creation) this.#ownedByMark(creation);
    const { writes, shown } = this.#activityOf(id);
    // The agent cannot have planned for a write that it did not know of.
    const crossed = writes.slice(0, -1).some((it) => it.at >= since && (late || it.late || it.writer !== writer));
    this.agentWrites.cloud++;
    this.#unchecked.push({
      method: request.method,
      path: request.path.split('?')[0].slice('/v1'.length),
      body: request.body ? JSON.parse(request.body) : undefined,
      status: reply.status,
      at: this.clock.now(),
      clouds: this.clouds.since(since),
      shown: new Map(shown),
      nodesLagged: this.nodesLaggedSince(since),
      ...{ since, made, crossed, ...traffic },
    });
    return reply;
  }

  #read(request) {
    const reply = this.#handle(request);
    const [, , , id, , poolId] = request.path.split(/[/?]/);
    if (!poolId || !reply.body?.members) return reply;
    const { shown, poolNames } = this.#activityOf(id);
    for (const { target, port, health } of reply.body.members) {
      const member = memberKey({ target: target.address ?? target.id, port });
      shown.set(`${id} ${poolNames.get(poolId)} ${member} ${health}`, this.clock.now());
    }
    return reply;
  }

  #ownedByMark({ id, name, security_groups: groups }) {
    for (const group of groups) {
      const key = this.keyMarkedBy(group.name);
      const slot = key && [name, 'main'].find((it) => markOf(this.historyOf(key).prefix, it) === group.name);
      if (slot && !this.owners.has(id)) this.owners.set(id, { key, slot, by: 'agent' });
    }
  }

  /** Checks the agent's writes up to a time by which Kubernetes is known. */
  review(until = Infinity) {
    while (this.#unchecked[0]?.at <= until) this.violations.push(...checkCloudWrite(this.#unchecked.shift(), this));
  }

  /** Somebody else's write, which meets no injected fault. Gives the reply's body, unless it was refused. */
  write(by, method, path, body) {
    const { rates } = this.simulator.settings;
    this.simulator.configure({ rates: NO_FAULTS });
    const form = { 'content-type': 'application/x-www-form-urlencoded' };
    const login = {
      method: 'POST',
      path: '/identity/token',
      headers: form,
      body: 'grant_type=urn:ibm:params:oauth:grant-type:apikey&apikey=hand&response_type=cloud_iam',
    };
    const headers = {
      authorization: `Bearer ${this.#handle(login).body.access_token}`,
      accept: 'application/json',
      'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
    };
    const deleted = this.cloud().load_balancers.find(({ id }) => method === 'DELETE' && path.endsWith(`/${id}`));
    const owner = this.owners.get(deleted?.id);
    if (owner && !this.#objects.has(owner.key)) this.deletedOrphans.push(deleted);
    const { reply } = this.#write({ method, path: `/v1${path}${QUERY}`, headers, body }, { by, writer: by });
    this.simulator.configure({ rates });
    return reply.status < 300 ? (reply.body ?? {}) : undefined;
  }

  /** For a control of the simulator that changes what the agent reads. */
  control(change) {
    this.clouds.ends(this.cloud());
    change(this.simulator);
    this.#cloud = undefined;
  }

  /** Stops or starts a backend behind Kubernetes' back. */
  setStopped(target, stopped) {
    this.clouds.ends(this.cloud());
    this.backends.stopped[stopped ? 'add' : 'delete'](target);
    this.backends.update(this.#all);
  }

  setFaults(rates) {
    this.simulator.configure({ rates: { ...NO_FAULTS, ...rates } });
  }

  #write(request, { by, writer, late }) {
    const before = this.cloud();
    this.clouds.ends(before);
    const ids = request.path.split(/[/?]/);
    const aimedAt =
      before.load_balancers.find(({ id }) => ids.includes(id))?.id ??
      before.security_groups.find(({ id }) => ids.includes(id))?.targets[0];
    const routesBefore = aimedAt ? this.simulator.traffic(aimedAt) : [];
    const reply = this.#handle(request);
    this.#cloud = undefined;
    const after = this.cloud();
    const made = partsOf(after).filter(({ part }) => !this.origins.has(part.id));
    const id = aimedAt ?? made.find(({ part }) => part.hostname)?.part.id;
    const at = this.clock.now();
    const oldPools = before.load_balancers.flatMap(({ pools }) => pools);
    for (const { part, pool } of made) {
      // A bulk replace gives new ids to the members that it keeps.
      const old = oldPools.find(({ id }) => id === pool?.id)?.members.find((it) => memberKey(it) === memberKey(part));
      this.origins.set(
        part.id,
        old ? this.origins.get(old.id) : { by, writer, at, late, twoLeaders: this.twoLeaders() },
      );
    }
    const { writes, poolNames } = this.#activityOf(id);
    writes.push({ at, writer, late });
    for (const pool of after.load_balancers.find((it) => it.id === id)?.pools ?? []) poolNames.set(pool.id, pool.name);
    const routesAfter = id ? this.simulator.traffic(id) : [];
    return { reply, made: made.map(({ part }) => part), id, routesBefore, routesAfter };
  }
}

function partsOf({ load_balancers: loadBalancers, security_groups: groups }) {
  return [
    ...[...groups, ...loadBalancers.flatMap((it) => [it, ...it.listeners, ...it.pools])].map((part) => ({ part })),
    ...loadBalancers.flatMap(({ pools }) => pools.flatMap((pool) => pool.members.map((part) => ({ part, pool })))),
  ];
}
