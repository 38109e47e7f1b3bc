// The rows of `lbwarden exposure`: every listener, or those that a change opens, closes or alters.
import { sep } from 'node:path';
import { ANYWHERE, cidrContains } from '../../model/cidr.ts';
import { groupBy } from '../group-by.ts';
import type { Listener, LoadBalancer, Observed } from './observed.ts';
import { countedOnce, identityOf, type ExposedSource } from './sources.ts';

/** `changed`: it both widens and narrows, or the input cannot show which. */
export type Change = 'opened' | 'widened' | 'changed' | 'narrowed' | 'closed';

export interface Row {
  source: ExposedSource;
  loadBalancer: LoadBalancer;
  listener: Listener;
  change?: Change;
  /** The old side of a listener that both sides of a change have. */
  before?: Row;
}

/** The agent syncs the HostedControlPlane, so that one says what is exposed now. */
export function allRows(sources: ExposedSource[]): Row[] {
  return sorted(countedOnce(sources, 'HostedControlPlane').flatMap(rowsOf));
}

/** A change edits the HostedCluster, and its HostedControlPlane follows only later. */
export function changedRows(sources: ExposedSource[], oldSources: ExposedSource[]): Row[] {
  const pairs = pairSources(countedOnce(sources, 'HostedCluster'), countedOnce(oldSources, 'HostedCluster'));
  return sorted(pairs.flatMap(([now, old]) => changesBetween(now ? rowsOf(now) : [], old ? rowsOf(old) : [])));
}

function rowsOf(source: ExposedSource): Row[] {
  const rows: Row[] = [];
  for (const loadBalancer of source.loadBalancers) {
    const listeners = loadBalancer.listeners.toSorted((a, b) => a.port - b.port);
    for (const listener of listeners) rows.push({ source, loadBalancer, listener });
  }
  return rows;
}

/** Public listeners first, then by namespace, name and kind. The rows of one source keep their order. */
function sorted(rows: Row[]): Row[] {
  const compare = (a: string, b: string): number => (a === b ? 0 : a < b ? -1 : 1);
  return rows.sort((left, right) => {
    const [a, b] = [left.source.resource, right.source.resource];
    return (
      Number(isPublic(right)) - Number(isPublic(left)) ||
      compare(a.namespace, b.namespace) ||
      compare(a.name, b.name) ||
      compare(a.kind, b.kind)
    );
  });
}

/** In the spec or in the cloud. */
export const isPublic = ({ loadBalancer, listener }: Row): boolean =>
  loadBalancer.public || listener.observed?.public === true;

/** In a change, the cloud still has the old side. */
export const observedOf = (row: Row): Observed | undefined => (row.before ?? row).listener.observed;

type Pair = [now: ExposedSource | undefined, old: ExposedSource | undefined];

function pairSources(sources: ExposedSource[], oldSources: ExposedSource[]): Pair[] {
  const byIdentity = (list: ExposedSource[]): Map<string, ExposedSource[]> =>
    groupBy(list, ({ resource }) => identityOf(resource));
  const [now, old] = [byIdentity(sources), byIdentity(oldSources)];
  return [...new Set([...now.keys(), ...old.keys()])].flatMap((key) =>
    pairDefinitions(now.get(key) ?? [], old.get(key) ?? []),
  );
}

/**
 * Overlays may define one object several times. Each definition pairs with at most one of the other side, by the
 * longest common end of their paths, so that a new overlay counts as opening its listeners.
 */
function pairDefinitions(definitions: ExposedSource[], oldDefinitions: ExposedSource[]): Pair[] {
  if (definitions.length <= 1 && oldDefinitions.length <= 1) return [[definitions[0], oldDefinitions[0]]];
  const pairs: Pair[] = [];
  const [unpaired, old] = [new Set(definitions), new Set(oldDefinitions)];
  const stepsOf = ({ file = '' }: ExposedSource): string[] => file.split(sep);
  const deepest = definitions.reduce((most, it) => Math.max(most, stepsOf(it).length), 0);
  for (let depth = deepest; depth >= 0; depth--) {
    const endOf = (source: ExposedSource): string => (depth === 0 ? '' : stepsOf(source).slice(-depth).join(sep));
    const candidates = groupBy(old, endOf);
    for (const source of unpaired) {
      const match = candidates.get(endOf(source))?.shift();
      if (!match) continue;
      pairs.push([source, match]);
      unpaired.delete(source);
      old.delete(match);
    }
  }
  for (const source of unpaired) pairs.push([source, undefined]);
  for (const source of old) pairs.push([undefined, source]);
  return pairs;
}

function changesBetween(rows: Row[], oldRows: Row[]): Row[] {
  const keyOf = ({ loadBalancer, listener }: Row): string =>
    `${listener.port}/${listener.protocol}/${loadBalancer.slot}`;
  // A stray is in neither spec, so the change does not close it.
  const old = groupBy(
    oldRows.filter(({ listener }) => !listener.observed?.stray),
    keyOf,
  );
  const changed = rows.flatMap((row): Row[] => {
    const before = old.get(keyOf(row))?.shift();
    const change = before ? changeOf(row, before) : 'opened';
    return change ? [{ ...row, change, before }] : [];
  });
  return [...changed, ...[...old.values()].flat().map((row): Row => ({ ...row, change: 'closed' }))];
}

function changeOf(row: Row, before: Row): Change | undefined {
  const [widens, narrows] = [exposesMore(row, before), exposesMore(before, row)];
  if (widens) return narrows ? 'changed' : 'widened';
  return narrows ? 'narrowed' : undefined;
}

/** Whether `row` may admit a client, have a port, or reach a backend, that `other` does not. */
function exposesMore(row: Row, other: Row): boolean {
  if (row.loadBalancer.public && !other.loadBalancer.public) return true;
  return (
    (row.listener.lastPort ?? 0) > (other.listener.lastPort ?? 0) || admitsMore(row, other) || reachesMore(row, other)
  );
}

/** The rules of a user's own security group are unknown, so it may admit anything that the other side does not. */
function admitsMore({ listener, loadBalancer }: Row, other: Row): boolean {
  const isAdmitted = (range: string): boolean => other.listener.sourceRanges.some((it) => cidrContains(it, range));
  if (listener.sourceRanges.length > 0) return !listener.sourceRanges.every(isAdmitted);
  const shared = other.listener.sourceRanges.length === 0 ? other.loadBalancer.securityGroups : [];
  return !isAdmitted(ANYWHERE) && loadBalancer.securityGroups.some((group) => !shared.includes(group));
}

/** A different selector counts on both sides unless the machines in the input show its effect. */
function reachesMore({ listener }: Row, other: Row): boolean {
  const reached = new Set(other.listener.backends.map(({ name }) => name));
  if (listener.backends.some(({ name }) => !reached.has(name))) return true;
  return listener.selects !== other.listener.selects && listener.backends.length === reached.size;
}
