// Why a source does or does not serve, and why a machine or node is or is not in each pool. Nothing here writes.
import pMap from 'p-map';
import { CloudError } from '../../cloud/driver.ts';
import type { Source } from '../../desired/sources.ts';
import type { ObjectKey } from '../../model/object.ts';
import type { ClusterNode, InfraMachine, Resource } from '../../model/read.ts';
import { conditionOf, NOT_READ_REASONS, type SyncStatus } from '../../model/sync.ts';
import { driverFor, type Clouds } from '../clouds.ts';
import { observe } from '../observe/observe.ts';
import { planSource } from '../plan/plan.ts';
import { findPath, pathKeys, pathText, trafficOf } from '../plan/traffic.ts';
import type { LoadBalancerPlan } from '../plan/types.ts';
import type { Fleet } from '../preview/fleet.ts';
import { PARALLEL_SOURCES, planInput } from '../preview/preview.ts';
import type { SyncRequest } from '../request.ts';
import { holdsOf, whyLeftAlone, whyNoSource, type Hold } from './agent-links.ts';
import type { Explanation, Link, SourceExplanation, Walk } from './types.ts';
import { viewOfCloud, viewOfStatus, type LoadBalancerView } from './views.ts';
import { walk } from './walk.ts';

/** A Node bears on every Service and control plane. Reading more than these from the cloud would take minutes. */
const MOST_READ_FROM_CLOUD = 20;

export interface Question {
  key: ObjectKey;
  /** Undefined for an object that lbwarden does not read. */
  resource: Resource | undefined;
  /** Only the listeners on this port. */
  port?: number;
  /** False where neither the installed release nor flags gave the agent's settings. */
  knowsSettings: boolean;
}

/** `fleet` holds the sources that the object bears on. */
export async function explain(fleet: Fleet, clouds: Clouds, question: Question): Promise<Explanation> {
  const { key, resource } = question;
  const { inventory, requests } = fleet;
  const backend = resource?.type === 'machine' ? inventory.infraMachineOf(resource) : asBackend(resource);
  const result = { kind: key.kind, namespace: key.namespace, name: key.name, links: [], sources: [] };
  if (resource?.type === 'machine' && !backend) {
    const { kind, name } = resource.infrastructureRef;
    const message = `Machine ${key.name} refers to ${kind} ${name}, which does not exist`;
    const link: Link = { step: 'source', status: 'broken', message, fix: "see the Machine's conditions" };
    return { ...result, links: [link], firstBroken: link };
  }
  const shown = backend?.type === 'node' ? requests.map(({ source }) => source) : fleet.sources;
  if (shown.length === 0) {
    const link = whyNoSource(key, resource, inventory);
    return { ...result, links: [link], firstBroken: link };
  }
  const each = (source: Source): Promise<SourceExplanation> | SourceExplanation => {
    const request = requests.find((it) => it.source === source);
    return request ? explainSource(fleet, clouds, request, { ...question, backend }) : leftAlone(source);
  };
  const sources = await pMap(shown, each, { concurrency: PARALLEL_SOURCES });
  return { ...result, sources, firstBroken: firstBroken(sources) };
}

function asBackend(resource: Resource | undefined): InfraMachine | ClusterNode | undefined {
  return resource?.type === 'infra-machine' || resource?.type === 'node' ? resource : undefined;
}

function leftAlone(source: Source): SourceExplanation {
  const { kind, namespace, name } = source;
  const links: Link[] = [{ step: 'agent', status: 'broken', ...whyLeftAlone(source) }];
  return { kind, namespace, name, basis: 'spec', notes: [], links, listeners: [] };
}

export function walkTitle(it: Walk): string {
  return `${pathText(it)} of load balancer ${it.loadBalancer}`;
}

/** A pool that is not meant for a backend is no fault, unless no pool is. */
function firstBroken(sources: SourceExplanation[]): Explanation['firstBroken'] {
  const walks = sources.flatMap(({ listeners }) => listeners);
  const links = [
    ...sources.flatMap((it) => it.links),
    ...walks.flatMap((it) => it.links.map((link) => ({ ...link, where: walkTitle(it) }))),
  ];
  const isInNoPool = walks.every((it) => it.links.some(({ status }) => status === 'excluded'));
  return (
    links.find(({ status }) => status === 'broken') ??
    (isInNoPool ? links.findLast(({ status }) => status === 'excluded') : undefined)
  );
}

async function explainSource(
  fleet: Fleet,
  clouds: Clouds,
  request: SyncRequest,
  { port, backend, knowsSettings }: Question & { backend?: InfraMachine | ClusterNode },
): Promise<SourceExplanation> {
  const { source, desired } = request;
  const { kind, namespace, name } = source;
  const status = fleet.syncs.get(source)?.status;
  const found = await plansFromCloud(fleet, clouds, request);
  const plans = typeof found === 'string' ? undefined : found;
  const holds = holdsOf(request, status, knowsSettings);

  const listeners = desired.loadBalancers.flatMap((asked) => {
    const plan = plans?.find(({ slot }) => slot === asked.slot);
    // A deletion that is done has no plan, whatever the status still says.
    const view = plan
      ? viewOfCloud(asked, request, plan)
      : viewOfStatus(asked, request, plans ? undefined : status, fleet.readAt);
    return asked.listeners
      .filter((listener) => port === undefined || listener.port === port)
      .flatMap((listener) => {
        const agentFix = agentFixOf(request, holds, view, listener.port);
        return pathKeys({ ...asked, listeners: [listener] }).map((key) =>
          walk({ request, inventory: fleet.inventory, view, listener, key, backend, agentFix }),
        );
      });
  });

  const mode = knowsSettings ? request.mode : (status?.mode ?? request.mode);
  const links = holds.map(({ message, fix }): Link => ({ step: 'agent', status: 'warning', message, fix }));
  if (holds.length === 0) links.push({ step: 'agent', status: 'ok', message: 'The agent syncs it' });
  if (listeners.length === 0 && backend?.type !== 'node') links.push(noListener(request, port));
  const notes =
    typeof found === 'string' ? [notRead(found, request, status)] : found.flatMap((it) => strayNotes(it, port));
  const basis = plans ? 'cloud' : status?.loadBalancers ? 'status' : 'spec';
  return { kind, namespace, name, mode, basis, notes, links, listeners };
}

/** Gives the reason instead if the cloud cannot be read. */
async function plansFromCloud(
  fleet: Fleet,
  clouds: Clouds,
  request: SyncRequest,
): Promise<LoadBalancerPlan[] | string> {
  const { claims, readAt, settings, requests } = fleet;
  if (requests.length > MOST_READ_FROM_CLOUD) return `there are ${requests.length} sources, and -n narrows them`;
  if (request.desired.mode === 'own' && !settings.installation) return "the installation's name is not known";
  const driver = driverFor(clouds, request.desired);
  if ('reason' in driver) return driver.reason === 'NoCredentials' ? 'there are no cloud credentials' : driver.message;
  try {
    const observed = await observe(driver, request, claims, {
      wholeRegion: false,
      listedAfter: readAt - 1,
      now: readAt,
    });
    return planSource(planInput(fleet, request, observed)).loadBalancers;
  } catch (error) {
    if (!(error instanceof CloudError)) throw error;
    return error.message;
  }
}

function notRead(why: string, { source }: SyncRequest, status: SyncStatus | undefined): string {
  const start = `The cloud was not read (${why}), so this is from the spec`;
  if (!status?.loadBalancers) return `${start} alone`;
  const isOld =
    NOT_READ_REASONS.has(conditionOf(status.conditions, 'Synced')?.reason ?? '') ||
    (status.sourceGeneration ?? source.generation) !== source.generation;
  return `${start} and from what the agent last wrote to the LoadBalancerSync${isOld ? ', which is out of date' : ''}`;
}

function noListener({ desired }: SyncRequest, port: number | undefined): Link {
  const ports = new Set(desired.loadBalancers.flatMap(({ listeners }) => listeners.map((it) => it.port)));
  const others = ports.size > 0 ? `, only on ${[...ports].join(', ')}` : '';
  const message = `The spec has no listener${port === undefined ? '' : ` on port ${port}`}${others}`;
  return { step: 'spec', status: 'broken', message, fix: 'add one to the spec' };
}

function strayNotes({ name, actual, desired }: LoadBalancerPlan, port: number | undefined): string[] {
  return (actual && desired ? trafficOf(actual) : [])
    .filter((path) => (port ?? path.port) === path.port && desired && !findPath(pathKeys(desired), path))
    .map((path) => `${pathText(path)} of load balancer ${name} exists in the cloud and is not in the spec`);
}

/** What to do about a part of this listener that the agent has not made: lift what holds it back, or wait. */
function agentFixOf({ source }: SyncRequest, holds: Hold[], view: LoadBalancerView, port: number): string {
  const { slot } = view.desired;
  const hold = holds.find((it) => (it.slot ?? slot) === slot && (it.port ?? port) === port);
  if (hold) return hold.fix ? `${hold.fix} (${hold.message})` : hold.message;
  const plan = `\`lbwarden plan ${source.kind.toLowerCase()}/${source.name} -n ${source.namespace}\``;
  const [held] = view.held;
  return held ? `see ${plan} (${held})` : `wait for the agent; ${plan} shows what it has yet to do`;
}
