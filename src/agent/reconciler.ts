// Decides, for one source whose turn has come, between a whole pass, a look at a lock, and nothing.
import { digest } from '../model/mark.ts';
import { hasStatus } from '../kube/client.ts';
import { keyText, type ObjectKey } from '../model/object.ts';
import type { Source } from '../desired/sources.ts';
import { read } from '../model/read.ts';
import { isDeletedForMove } from '../model/switches.ts';
import { messageOf } from '../model/text.ts';
import { Stale } from './pass/confirm.ts';
import type { AgentContext, Outcome } from './pass/context.ts';
import { stepBack } from './pass/letting-go.ts';
import { runPass } from './pass/run-pass.ts';
import { Schedule } from './schedule.ts';
import { describe, isSource, SOURCE_KINDS } from './sources/describe.ts';
import type { Description } from './sources/description.ts';
import { conditionOf } from './status/conditions.ts';
import { refOf } from './status/live-source.ts';
import { anchored } from './survey/survey.ts';

/** A new leader leaves a source that was in one of these states, and has not changed, to the paced resync. */
const AT_REST = new Set(['Synced', 'Drifted', 'WritesDisabled', 'Released']);

export class Reconciler {
  readonly schedules = new Map<string, Schedule>();
  readonly #began = Date.now();

  constructor(
    private readonly context: AgentContext,
    private readonly syncsListed: () => boolean,
  ) {}

  /** Makes the source's next turn a whole pass, even if its description is unchanged. */
  invalidate(key: string): void {
    const schedule = this.schedules.get(key);
    if (schedule) schedule.passAt = 0;
  }

  /** Never rejects. Resolves to the milliseconds until the next turn, if one is due. */
  async turn(key: ObjectKey): Promise<number | undefined> {
    const { cache, leading } = this.context;
    const kinds = [key.kind, ...(SOURCE_KINDS[key.kind] ?? [])];
    if (leading.aborted || !this.syncsListed() || !kinds.every((kind) => cache.synced(kind))) return undefined;
    const id = keyText(key);
    const schedule = this.schedules.get(id) ?? this.#resume(key);
    const log = this.context.log.child({ kind: key.kind, namespace: key.namespace, name: key.name });
    try {
      const resource = cache.inventory.get(key);
      const source = isSource(resource) ? resource : undefined;
      const described = source && this.#describe(source);
      if (!source || !described) {
        await this.#dismiss(key, source);
        return undefined;
      }
      this.schedules.set(id, schedule);
      if (await isDue(schedule, described.fingerprint))
        await this.#pass({ ...this.context, log }, source, described, schedule);
    } catch (error) {
      const routine = error instanceof Stale || hasStatus(error, 409) || this.context.leading.aborted;
      log[routine ? 'debug' : 'warn']({ error: messageOf(error) }, 'pass will run again');
      if (!routine) this.context.metrics.reconciles.inc({ kind: key.kind, outcome: 'error' });
      this.schedules.set(id, schedule);
      schedule.end({ failed: true }, Date.now());
    }
    return schedule.delay(Date.now());
  }

  #describe(source: Source): { description: Description; fingerprint: string } | undefined {
    const { cache, settings, syncs } = this.context;
    const plain = describe(source, { inventory: cache.inventory, settings, now: Date.now() });
    if (!plain) return undefined;
    const description = anchored(plain, syncs.ledgerOf(source));
    return { description, fingerprint: digest([settings.installation, source.uid, JSON.stringify(plain)], 16) };
  }

  #resume(key: ObjectKey): Schedule {
    const schedule = new Schedule(this.#began);
    const status = this.context.syncs.get(key)?.status;
    if (status && AT_REST.has(conditionOf(status.conditions, 'Synced')?.reason ?? '')) {
      schedule.fingerprint = status.fingerprint;
      schedule.passAt = Infinity;
      this.context.metrics.showSource(key, status);
    }
    return schedule;
  }

  async #pass(
    context: AgentContext,
    source: Source,
    described: { description: Description; fingerprint: string },
    schedule: Schedule,
  ): Promise<void> {
    const { metrics } = context;
    schedule.begin(described.fingerprint, Date.now());
    const stop = metrics.duration.startTimer();
    const isCurrent = (): boolean => this.#describe(source)?.fingerprint === described.fingerprint;
    const firstTry = schedule.failures === 0;
    const outcome = await runPass({
      ...context,
      ...described,
      source,
      memory: schedule.memory,
      isCurrent,
      firstTry,
    }).finally(stop);
    schedule.end(outcome, Date.now());
    metrics.reconciles.inc({ kind: source.kind, outcome: outcomeLabel(outcome) });
  }

  /** The object is gone, or is no source any more. A move takes the LoadBalancerSync and the finalizer by itself. */
  async #dismiss(key: ObjectKey, source: Source | undefined): Promise<void> {
    const { syncs, metrics } = this.context;
    if (!source || !isDeletedForMove(source)) {
      if (source) await stepBack(this.context, source);
      else await this.#confirmGone(key);
      await syncs.remove(key);
    }
    metrics.hideSource(keyText(key));
    this.schedules.delete(keyText(key));
  }

  /** A move or a restore may bring the LoadBalancerSync before the cache has the source, and its ledger must survive. */
  async #confirmGone(key: ObjectKey): Promise<void> {
    const { client, cache, syncs } = this.context;
    const apiVersion = cache.apiVersion(key.kind);
    const object = syncs.get(key) && apiVersion ? await client.get(refOf(key, apiVersion)) : undefined;
    if (object && read(object)) throw new Stale(`${key.kind} ${key.name} is not in the cache yet`);
  }
}

/** While a load balancer is locked, one cheap read tells whether a whole pass would find anything new. */
async function isDue(schedule: Schedule, fingerprint: string): Promise<boolean> {
  if (fingerprint !== schedule.fingerprint || Date.now() >= schedule.passAt) return true;
  if (!schedule.awaited) return false;
  const { driver, states } = schedule.awaited;
  const moved = await Promise.all([...states].map(async ([id, state]) => (await driver.get(id))?.state !== state));
  if (moved.includes(true)) schedule.awaited = undefined;
  return moved.includes(true);
}

function outcomeLabel({ failed, awaited, watchful }: Outcome): string {
  if (failed) return 'error';
  return (awaited ?? watchful) ? 'waiting' : 'settled';
}
