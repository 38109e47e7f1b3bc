// Sees every change to Kubernetes and every call to the cloud, and keeps the facts that the oracle judges by.
import { isDeepStrictEqual } from 'node:util';
import { markOf, sourcePrefix } from '../../../src/model/mark.ts';
import {
  addressOf,
  annotation,
  RELEASED,
  clusterNameOf,
  hasFinalizer,
  INSTALLATION,
  isMachine,
  keyOf,
  sourceOf,
  sourcesOf,
} from '../model/sources.js';
import { judgeCloudWrite } from './cloud-writes.js';
import { Timeline } from './timeline.js';

const NO_FAULTS = { conflict: 0, throttle: 0, serverError: 0, nonJsonError: 0, hang: 0, lostReply: 0, tokenError: 0 };
const QUERY = '?version=2026-03-24&generation=2';

export class Witness {
  violations = [];
  agentWrites = { cloud: 0, kubernetes: 0 };
  /** `{key, slot, by: 'agent' | 'provider'}` by load balancer id. Any other load balancer is a stranger's. */
  owners = new Map();
  /** `{by: 'agent' | 'provider' | 'hand', at, raced, twoLeaders}` by the id of whatever a write made. */
  origins = new Map();
  /** Whether two agents take themselves for the leader, where the run knows. */
  twoLeaders = () => false;
  kubernetes = new Timeline();
  clouds = new Timeline();
  #objects = new Map();
  #all = [];
  #pasts = new Map();
  #keysByPrefix = new Map();
  #unjudged = [];
  #handle;

  constructor(simulator, note) {
    this.simulator = simulator;
    this.note = note;
    this.#handle = simulator.handle.bind(simulator);
  }

  objects() {
    return this.#all;
  }

  sources() {
    return sourcesOf(this.#all);
  }

  cloud() {
    return this.simulator.state();
  }

  /** What has ever been true of a source, by its key. */
  pastOf(key) {
    if (!this.#pasts.has(key))
      this.#pasts.set(key, {
        addresses: new Set(),
        remembered: new Set(),
        managedPorts: new Set(),
        forgotAt: 0,
        spared: false,
      });
    return this.#pasts.get(key);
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
  }

  #remember(object, gone) {
    const { kind, metadata, spec } = object;
    if (kind === 'LoadBalancerSync') {
      const past = this.pastOf(`${spec.source.kind}/${metadata.namespace}/${spec.source.name}`);
      if (gone) Object.assign(past, { forgotAt: Date.now(), lostSync: true });
      for (const target of spec.targets ?? []) past.remembered.add(target);
    }
    if (isMachine(object))
      this.pastOf(`${kind.replace('Machine', 'Cluster')}/${metadata.namespace}/${clusterNameOf(object)}`).addresses.add(
        addressOf(object),
      );
    const source = sourceOf(object, this.#all);
    // A Service that is released after a change of its type is no source from that very write on.
    if (annotation(object, RELEASED)) this.pastOf(keyOf(object)).spared = true;
    if (!source) return;
    const past = this.pastOf(keyOf(object));
    past.prefix ??= sourcePrefix(INSTALLATION, { kind, ...metadata });
    past.slots = source.loadBalancers.map(({ slot }) => slot);
    this.#keysByPrefix.set(past.prefix, source.key);
    if (source.retain || source.released || source.mode === 'none') past.spared = true;
    else if (hasFinalizer(object)) past.spared = false;
    if (source.mode !== 'manage') past.forgotAt = Date.now();
    else
      for (const { slot, listeners } of source.loadBalancers)
        for (const { port } of listeners) past.managedPorts.add(`${slot}:${port}`);
  }

  /** A call of the agent's. A write may rest on anything that has been true from `since` on. */
  agentCall(request, since) {
    if (request.method === 'GET' || !request.path.startsWith('/v1/')) return this.#handle(request);
    const { reply, made, before } = this.#write(request, 'agent');
    const write = {
      method: request.method,
      path: request.path.split('?')[0].slice('/v1'.length),
      body: request.body ? JSON.parse(request.body) : undefined,
    };
    this.agentWrites.cloud++;
    const clouds = this.clouds.since(since);
    const creation = made.find(({ hostname }) => hostname);
    if (creation) this.#ownedByMark(creation);
    this.#unjudged.push({ ...write, since, at: Date.now(), before, clouds, made, status: reply.status });
    return reply;
  }

  #ownedByMark({ id, name, security_groups: [group] }) {
    const key = this.keyMarkedBy(group.name);
    const slot = key && [name, 'main'].find((it) => markOf(this.pastOf(key).prefix, it) === group.name);
    if (slot) this.owners.set(id, { key, slot, by: 'agent' });
  }

  /** Judges the agent's writes up to a time by which Kubernetes is known. */
  review(until = Infinity) {
    while (this.#unjudged[0]?.at <= until) this.violations.push(...judgeCloudWrite(this.#unjudged.shift(), this));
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
    const { reply } = this.#write({ method, path: `/v1${path}${QUERY}`, headers, body }, by);
    this.simulator.configure({ rates });
    return reply.status < 300 ? (reply.body ?? {}) : undefined;
  }

  /** For a control of the simulator that changes what the agent reads. */
  control(change) {
    this.clouds.ends(this.cloud());
    change(this.simulator);
  }

  setFaults(rates) {
    this.simulator.configure({ rates: { ...NO_FAULTS, ...rates } });
  }

  #write(request, by) {
    const before = this.cloud();
    this.clouds.ends(before);
    const reply = this.#handle(request);
    const made =
      request.method === 'DELETE' ? [] : partsOf(this.cloud()).filter(({ part }) => !this.origins.has(part.id));
    for (const { part, pool } of made) {
      // A bulk replace gives new ids to the members that it keeps.
      const old = partsOf(before).find(
        (it) => pool && it.pool?.id === pool.id && it.part.target === part.target && it.part.port === part.port,
      );
      this.origins.set(
        part.id,
        old ? this.origins.get(old.part.id) : { by, at: Date.now(), twoLeaders: this.twoLeaders() },
      );
    }
    return { reply, before, made: made.map(({ part }) => part) };
  }
}

function partsOf({ load_balancers: loadBalancers, security_groups: groups }) {
  return [
    ...[...groups, ...loadBalancers.flatMap((it) => [it, ...it.listeners, ...it.pools])].map((part) => ({ part })),
    ...loadBalancers.flatMap(({ pools }) => pools.flatMap((pool) => pool.members.map((part) => ({ part, pool })))),
  ];
}
