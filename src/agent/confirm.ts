// A cache may lag, so what a plan rests on is read again from the API server before the plan is applied.
import type { Change } from '../cloud/driver.ts';
import { memberKey, poolNamed, type Member } from '../desired/load-balancer.ts';
import { Inventory } from '../model/inventory.ts';
import { CLUSTER_NAME } from '../model/names.ts';
import type { KubeObject } from '../model/object.ts';
import { read } from '../model/read.ts';
import { isLabelValue } from '../model/selector.ts';
import type { Dependencies } from './dependencies.ts';
import { expectSame, getLive, refOf, Stale } from './live-source.ts';
import type { LoadBalancerPlan, Plan } from './plan/types.ts';
import { requestFor, type SyncRequest } from './request.ts';

type Reader = Pick<Dependencies, 'client' | 'cache' | 'clock' | 'settings'>;

const REMOVALS = new Set<Change['action']>(['remove-member', 'swap-member', 'delete-pool', 'delete-load-balancer']);

export interface ConfirmedPlan {
  request: SyncRequest;
  plan: Plan;
  /** The source as it is stored. Absent for one that the agent only observes. */
  live?: KubeObject;
}

/**
 * Machines come and go while the cloud is read, so the plan is made again for those that there are now. A change of
 * anything else throws Stale.
 */
export async function confirmPlan(
  deps: Reader,
  asked: SyncRequest,
  draft: Plan,
  planFor: (request: SyncRequest) => Plan,
): Promise<ConfirmedPlan> {
  if (asked.mode === 'observe') return { request: asked, plan: draft };
  const live = await getLive(deps.client, asked.source);
  const writes = asked.deleting || draft.leftovers.length > 0 || draft.loadBalancers.some(({ due }) => due.length > 0);
  if (!writes) return { request: asked, plan: draft, live };

  await confirmDependencies(deps, asked);
  const needsAll = asked.deleting || draft.loadBalancers.some(removes);
  const inventory = await withCurrentMachines(deps, asked, needsAll ? undefined : joiningTargets(draft));
  const request = requestFor(asked.source, { ...deps, inventory, managed: asked.managed, now: deps.clock.now() });
  if (!request || identityOf(request) !== identityOf(asked)) throw new Stale('The desired state has changed');
  const plan = request.fingerprint === asked.fingerprint ? draft : planFor(request);
  if (!needsAll && plan.loadBalancers.some(removes)) throw new Stale('The machines have changed');
  return { request, live, plan };
}

/** Whether a change is due that any machine, even one that the cache lacks, could forbid. */
function removes({ due, actual }: LoadBalancerPlan): boolean {
  return due.some((change) => {
    if (change.action !== 'replace-members') return REMOVALS.has(change.action);
    const staying = new Set(change.members.map(memberKey));
    return !(actual && poolNamed(actual, change.pool))?.members.every((member) => staying.has(memberKey(member)));
  });
}

function joiningTargets({ loadBalancers }: Plan): Set<string | undefined> {
  const membersOf = (change: Change): Member[] => {
    if (change.action === 'create-load-balancer') return change.spec.pools.flatMap(({ members }) => members);
    if (change.action === 'create-pool') return change.pool.members;
    if (change.action === 'replace-members') return change.members;
    return change.action === 'add-member' ? [change.member] : [];
  };
  return new Set(loadBalancers.flatMap(({ due }) => due.flatMap(membersOf)).map(({ target }) => target));
}

/** All that decides whether the agent may write, and which load balancers it had to read. */
function identityOf({ desired, mode, deleting, retain }: SyncRequest): string {
  const loadBalancers = desired.loadBalancers.map(({ slot, name, id, placement }) => [slot, name, id, placement]);
  return JSON.stringify([
    mode,
    deleting,
    retain,
    desired.paused,
    desired.errors.length > 0,
    desired.dependsOn,
    loadBalancers,
  ]);
}

/** Throws Stale unless the objects that can pause or retain the source are stored as the cache has them. */
export async function confirmDependencies(
  { client, cache }: Pick<Reader, 'client' | 'cache'>,
  { desired }: SyncRequest,
): Promise<void> {
  for (const key of desired.dependsOn) {
    const apiVersion = cache.apiVersion(key.kind);
    expectSame(key, apiVersion ? await client.get(refOf(key, apiVersion)) : undefined, cache.inventory.get(key));
  }
}

/**
 * The cache, or for a cluster its own objects from the cache with the machines as the API server has them. With
 * `targets`, only those machines are read: for a list by label, an API server may have to read the whole namespace.
 */
async function withCurrentMachines(
  { client, cache }: Reader,
  { source, desired }: SyncRequest,
  targets?: Set<string | undefined>,
): Promise<Inventory> {
  const { kind = '', clusterName } = desired.machines ?? {};
  const apiVersion = cache.apiVersion(kind);
  if (!('template' in source) || !apiVersion || !clusterName || !isLabelValue(clusterName)) return cache.inventory;
  const stored: KubeObject[] = [];
  const ref = { ...refOf({ ...source, kind }, apiVersion), name: undefined };
  if (targets) {
    const joining = desired.backends.all.filter(({ target }) => targets.has(target));
    const found = await Promise.all(joining.map(({ name }) => client.get({ ...ref, name })));
    stored.push(...found.filter((it) => it !== undefined));
  } else {
    const labelSelector = `${CLUSTER_NAME}=${clusterName}`;
    for await (const { items } of client.list(ref, { labelSelector })) stored.push(...items);
  }

  const machines = [
    ...cache.inventory.machinesOf(source),
    ...stored.map(read).filter((it) => it?.type === 'infra-machine'),
  ];
  const owners = machines.map((machine) => cache.inventory.ownerOf(machine));
  const inventory = new Inventory();
  for (const resource of [
    source,
    ...desired.dependsOn.map((key) => cache.inventory.get(key)),
    ...owners,
    ...machines,
  ]) {
    if (resource) inventory.put(resource);
  }
  return inventory;
}
