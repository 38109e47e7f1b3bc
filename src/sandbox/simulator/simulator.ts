import { Cloud } from './cloud.ts';
import { faultAfter, faultBefore, gatewayPage } from './faults.ts';
import { Iam } from './iam.ts';
import { advance, hold } from './lock.ts';
import { copyOf, errorReply, receive, type Received, type Reply, type Request } from './message.ts';
import * as network from './network.ts';
import { Random } from './random.ts';
import type { Health, LoadBalancer, Named, State } from './records.ts';
import { found, Refusal } from './refusal.ts';
import { RequestLog, type LoggedCall } from './request-log.ts';
import { SchemaCheck } from './schema-check.ts';
import { patchSettings, type Settings, type SettingsPatch } from './settings.ts';
import type { Value } from './shape.ts';
import { snapshot } from './snapshot.ts';
import { resetDowntime, traffic, updateTraffic, type CountedRoute } from './traffic.ts';
import { callVpcApi } from './vpc-api.ts';

export interface SimulatorOptions extends SettingsPatch {
  /** Epoch milliseconds. */
  now?: () => number;
  seed?: number;
  /** A JSON Schema of the real API. With it, every request and reply is checked against it too. */
  schemaFile?: string;
}

function named({ id, name }: Named): Named {
  return { id, name };
}

/** IBM Cloud's IAM, Resource Manager and VPC load balancer API, without sockets or timers. */
export class Simulator {
  readonly #cloud: Cloud;
  readonly #iam: Iam;
  readonly #log = new RequestLog();
  readonly #schema: SchemaCheck | undefined;
  readonly #luck: Random;

  constructor({ now = Date.now, seed = 1, schemaFile, ...settings }: SimulatorOptions = {}) {
    this.#cloud = new Cloud(patchSettings(copyOf(settings)), now, new Random(seed));
    this.#luck = new Random(~seed);
    this.#iam = new Iam(this.#cloud);
    this.#schema = schemaFile === undefined ? undefined : SchemaCheck.of(schemaFile);
    network.addSandboxNetwork(this.#cloud);
  }

  get settings(): Readonly<Settings> {
    return this.#cloud.settings;
  }

  handle(sent: Request): Reply {
    advance(this.#cloud);
    const request = receive(sent);
    if (request.path.startsWith('/v1/')) return this.#handleVpcCall(request);
    return this.#refusing(() => {
      switch (`${request.method} ${request.path}`) {
        case 'POST /identity/token':
          return this.#luck.chance(this.settings.rates.tokenError) ? gatewayPage(503) : this.#iam.issue(request);
        case 'GET /v2/resource_groups':
          return this.#iam.resourceGroups(request);
        default:
          throw new Refusal(404, 'not_found', 'No such operation.');
      }
    });
  }

  #handleVpcCall(request: Received): Reply {
    const { rates } = this.settings;
    const reply =
      faultBefore(request, this.settings, this.#luck) ??
      this.#refusing(() => {
        this.#iam.authenticate(request);
        return callVpcApi(this.#cloud, request, this.#schema);
      });
    const instead = faultAfter(request, reply, rates, this.#luck);
    this.#log.add({
      method: request.method,
      path: request.path,
      status: reply.status,
      time: this.#cloud.now(),
      query: request.query.toString(),
      body: request.text,
      error: reply.status >= 400 ? JSON.stringify(reply.body) : undefined,
      replyLost: instead !== undefined,
    });
    return instead ?? reply;
  }

  #refusing(answer: () => Reply): Reply {
    try {
      return answer();
    } catch (error) {
      if (error instanceof Refusal) return errorReply(error, this.#luck.uuid());
      throw error;
    }
  }

  #loadBalancer(id: string): LoadBalancer {
    advance(this.#cloud);
    return found(this.#cloud.loadBalancers.get(id), 'load_balancer');
  }

  #changeBackends(change: () => void): void {
    advance(this.#cloud);
    change();
    for (const lb of this.#cloud.loadBalancers.values()) updateTraffic(this.#cloud, lb);
  }

  /** The calls to /v1 so far. */
  requests({ details = false } = {}): LoggedCall[] {
    return this.#log.list(details);
  }

  clearRequests(): void {
    this.#log.clear();
  }

  state(): unknown {
    advance(this.#cloud);
    return snapshot(this.#cloud);
  }

  /** For each listener and SNI route, of one load balancer or all: who is let in, who answers, and the downtime. */
  traffic(id?: string): CountedRoute[] {
    advance(this.#cloud);
    const chosen = [...this.#cloud.loadBalancers.values()].filter((lb) => id === undefined || lb.id === id);
    return chosen.flatMap((lb) => traffic(this.#cloud, lb));
  }

  resetDowntime(): void {
    advance(this.#cloud);
    for (const lb of this.#cloud.loadBalancers.values()) resetDowntime(this.#cloud, lb);
  }

  /** Merges a `SettingsPatch` into the settings. */
  configure(patch: unknown): Readonly<Settings> {
    advance(this.#cloud);
    this.#cloud.settings = patchSettings(copyOf(patch), this.settings);
    return this.settings;
  }

  /** Holds a load balancer in a state; `active` releases it. */
  setState(id: string, state: State): void {
    hold(this.#cloud, this.#loadBalancer(id), state);
  }

  /** Hands a pool to an instance group, after which its members cannot be edited. */
  sealPool(id: string, poolId: string): void {
    const pool = found(this.#loadBalancer(id).pools.get(poolId), 'pool');
    pool.instanceGroup = { id: this.#cloud.newId(), name: this.#cloud.newName() };
  }

  /** A backend answers on a port unless it is dead as a whole or on that port. */
  setBackend(state: Value<typeof network.backendState>): void {
    this.#changeBackends(() => network.setBackend(this.#cloud, state));
  }

  /**
   * Pins health at once, whatever the checks say, until `ok` releases it. `target` is a member's id, or an address or
   * instance id, which covers future members too.
   */
  setHealth(target: string, health: Health): void {
    const pinned = this.#cloud.health;
    this.#changeBackends(() => (health === 'ok' ? pinned.delete(target) : pinned.set(target, health)));
  }

  revokeTokens(): void {
    this.#iam.revoke();
  }

  addResourceGroup(wanted: Value<typeof network.newNamed>): Named {
    return named(network.addResourceGroup(this.#cloud, wanted));
  }

  addVpc(wanted: Value<typeof network.newNamed>): Named {
    return named(network.addVpc(this.#cloud, wanted));
  }

  addSubnet(wanted: Value<typeof network.newSubnet>): Named {
    return named(network.addSubnet(this.#cloud, wanted));
  }

  addSecurityGroup(wanted: Value<typeof network.newSecurityGroup>): Named {
    return named(network.addSecurityGroup(this.#cloud, wanted));
  }

  addInstance(wanted: Value<typeof network.newInstance>): Named {
    return named(network.addInstance(this.#cloud, wanted));
  }

  deleteInstance(id: string): void {
    this.#changeBackends(() => network.deleteInstance(this.#cloud, id));
  }
}
