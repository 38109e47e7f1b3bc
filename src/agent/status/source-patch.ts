// What the agent writes into a source itself, as merge patches. Pure.
import { typeOf, type Source } from '../../desired/sources.ts';
import { fields, isFields, type Fields } from '../../model/json.ts';
import { OUR_CONDITION } from '../../model/names.ts';
import type { KubeObject } from '../../model/object.ts';
import type { PublishedLoadBalancer } from '../../model/publish.ts';
import { conditionOf, type Condition, type ConditionState } from '../../model/sync.ts';
import { isRoutineLock } from '../plan/traffic.ts';
import type { LoadBalancerPlan } from '../plan/types.ts';
import type { SyncRequest } from '../request.ts';
import { toCondition } from './conditions.ts';

export interface SourcePatch {
  spec?: object;
  status: object;
}

function conditionsAt({ status }: KubeObject, path: string[] | undefined): Condition[] {
  const list = path?.reduce((value, key) => fields(value)[key], status);
  return Array.isArray(list) ? (list as Condition[]) : [];
}

/** Our condition on the source. A schema without standard conditions has it only as `Ready`. */
export function storedCondition(source: Source, live: KubeObject): Condition | undefined {
  return conditionOf(conditionsAt(live, typeOf(source).conditionLists(source).standard), OUR_CONDITION);
}

/** Sets or removes conditions by type, and leaves the others and their order as they are. */
function listPatch(
  live: KubeObject,
  path: string[] | undefined,
  ours: Map<string, (before?: Condition) => object | undefined>,
): Fields {
  if (!path || ours.size === 0) return {};
  const stored = conditionsAt(live, path);
  const kept = stored.flatMap((it) => (ours.has(it.type) ? (ours.get(it.type)?.(it) ?? []) : it));
  const added = [...ours].flatMap(([type, make]) => (conditionOf(stored, type) ? [] : (make() ?? [])));
  const list = [...kept, ...added];
  if (list.length + stored.length === 0) return {};
  return path.reduceRight<unknown>((value, key) => ({ [key]: value }), list.length > 0 ? list : null) as Fields;
}

function merged(a: object, b: Fields): object {
  const both = Object.entries(b).map(([key, value]) => [
    key,
    isFields(value) ? merged(fields(fields(a)[key]), value) : value,
  ]);
  return { ...a, ...Object.fromEntries(both) } as object;
}

export function sourcePatch(
  request: SyncRequest,
  live: KubeObject,
  { plans, ready, now }: { plans: LoadBalancerPlan[]; ready: ConditionState; now: number },
): SourcePatch {
  const { source, mode, desired } = request;
  if (mode !== 'own') return { status: conditionsPatch(request, live, { ready, now, generation: source.generation }) };

  const { endpoint } = desired;
  const wanted = plans.filter((it) => it.desired);
  const atEndpoint =
    wanted.find(({ actual }) => actual && actual.hostname === endpoint?.published)?.slot ?? endpoint?.slot;
  const all = wanted.map((plan) => published(plan, plan.slot === atEndpoint));
  const host = all.find((it) => it?.isEndpoint)?.hostname;
  const isReady = ready.status === 'True';
  // Cluster API reads the endpoint the moment that it sees the ready flag, and never again.
  const publishes = isReady && host && endpoint?.publish && !endpoint.published;
  // Writing the endpoint raises the generation. Counting that here spares a second status write, which would wake machines.
  const generation = source.generation + (publishes ? 1 : 0);
  return {
    spec: publishes ? { controlPlaneEndpoint: { host, port: endpoint.port } } : undefined,
    status: merged(
      typeOf(source).ownedStatus(source, all, isReady),
      fields(conditionsPatch(request, live, { ready, now, generation })),
    ),
  };
}

function conditionsPatch(
  { source, mode, desired }: SyncRequest,
  live: KubeObject,
  { ready, now, generation }: { ready: ConditionState; now: number; generation: number },
): object {
  const { standard, legacy } = typeOf(source).conditionLists(source);
  const observed = generation > 0 ? { observedGeneration: generation } : {};
  const asStandard = (name: string) => (before?: Condition) => ({
    ...toCondition(name, ready, before, now),
    ...observed,
  });
  const severity = ready.status === 'True' ? {} : { severity: ready.reason === 'Creating' ? 'Info' : 'Error' };
  const asLegacy = (before?: Condition): object => ({ ...toCondition('Ready', ready, before, now), ...severity });
  // Cluster API mirrors `Ready`, and has no other way to learn of a failure.
  const ownsCluster = mode === 'own' && desired.endpoint?.publish === true;
  const types = ownsCluster ? [OUR_CONDITION, 'Ready'] : [OUR_CONDITION];
  return merged(
    listPatch(live, standard, new Map(types.map((name) => [name, asStandard(name)]))),
    listPatch(live, legacy, new Map(ownsCluster ? [['Ready', asLegacy]] : [])),
  );
}

function published(
  { name, actual, resourceGroupId }: LoadBalancerPlan,
  isEndpoint: boolean,
): PublishedLoadBalancer | undefined {
  // A lock comes with every write. Showing each would wake all of the cluster's machines twice for nothing.
  return (
    actual && {
      ...actual,
      name,
      isEndpoint,
      resourceGroupId,
      state: isRoutineLock(actual.state) ? 'active' : actual.state,
    }
  );
}

/** The status patch that removes our conditions. A `Ready` is ours if its message is one that we write. */
export function withoutOurConditions(source: Source, live: KubeObject): object {
  const { standard, legacy } = typeOf(source).conditionLists(source);
  const unlessOurs = (before?: Condition): Condition | undefined =>
    before && !isOurReady(before) ? before : undefined;
  return merged(
    listPatch(
      live,
      standard,
      new Map([
        [OUR_CONDITION, () => undefined],
        ['Ready', unlessOurs],
      ]),
    ),
    listPatch(live, legacy, new Map([['Ready', unlessOurs]])),
  );
}

function isOurReady({ message }: Partial<Condition>): boolean {
  return /^(Every load balancer is active|Load balancer \S+ is |The spec lists no load balancer)/.test(message ?? '');
}
