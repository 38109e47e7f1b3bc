// What the agent remembers of a source between passes. It is the `spec` of the LoadBalancerSync.
import type { Accounted } from './planner/wanted.ts';
import type { Description } from './sources/description.ts';
import type { Surveyed } from './survey/surveyed.ts';

export interface LedgerEntry {
  slot: string;
  id: string;
  hostname?: string;
  listeners?: number[];
  pools?: string[];
}

export interface Ledger {
  region?: string;
  targets?: string[];
  loadBalancers?: LedgerEntry[];
}

export function accountedOn(ledger: Ledger, id: string): Accounted {
  const entry = ledger.loadBalancers?.find((candidate) => candidate.id === id);
  return { listeners: entry?.listeners ?? [], pools: entry?.pools ?? [], targets: ledger.targets ?? [] };
}

export function nextLedger(before: Ledger, description: Description, survey: Surveyed[]): Ledger {
  const seen = survey.flatMap((surveyed) => nextEntry(before, description, surveyed) ?? []);
  // The id of one that is gone still tells it from another that somebody gave our security group.
  const gone = description.ending ? (before.loadBalancers ?? []) : [];
  const loadBalancers = [...seen, ...gone.filter(({ slot }) => !seen.some((entry) => entry.slot === slot))];
  const owned = description.asked === 'own';
  const targets = owned ? [] : nextTargets(before, description, survey);
  return {
    region: owned && loadBalancers.length > 0 ? description.region : undefined,
    targets: targets.length > 0 ? targets : undefined,
    loadBalancers: loadBalancers.length > 0 ? loadBalancers : undefined,
  };
}

/** A write in flight may yet add a part, so nothing is forgotten until a read shows the load balancer at rest. */
function atRest({ actual, planned }: Surveyed): boolean {
  return actual?.state === 'active' && planned !== undefined;
}

function nextEntry(before: Ledger, description: Description, surveyed: Surveyed): LedgerEntry | undefined {
  const { slot, actual, planned, problem } = surveyed;
  // A status that names the wrong load balancer for a while must not cost what is known of the right one.
  const old = before.loadBalancers?.find((entry) =>
    actual && !problem ? entry.id === actual.id : entry.slot === slot,
  );
  if (description.asked === 'own') return actual ? { slot, id: actual.id, hostname: actual.hostname } : old;
  // An entry is also this source's claim to the load balancer, which letting go or losing gives up.
  if (description.asked !== 'manage' || (problem?.reason === 'Conflict' && old?.id === actual?.id)) return undefined;
  if (!actual || !planned || description.mode !== 'manage') return old;

  const remains = <T>(remembered: T[] | undefined, present: T[]): T[] =>
    (remembered ?? []).filter((part) => !atRest(surveyed) || present.includes(part));
  const listeners = new Set([
    ...remains(
      old?.listeners,
      actual.listeners.map(({ port }) => port),
    ),
    ...planned.listeners.filter(({ foreign }) => !foreign).map(({ port }) => port),
  ]);
  const pools = new Set([
    ...remains(
      old?.pools,
      actual.pools.map(({ name }) => name),
    ),
    ...planned.pools.filter(({ settings }) => settings).map(({ name }) => name),
  ]);
  return { slot, id: actual.id, listeners: [...listeners].sort((a, b) => a - b), pools: [...pools].sort() };
}

/** An address is forgotten once it has left every pool, as DHCP gives it to somebody else. */
function nextTargets(before: Ledger, { roster }: Description, survey: Surveyed[]): string[] {
  const members = new Set(
    survey.flatMap(({ actual }) => actual?.pools ?? []).flatMap((pool) => pool.members.map((m) => m.target)),
  );
  const sure = survey.every(atRest);
  const remembered = (before.targets ?? []).filter((target) => !sure || members.has(target));
  return [...new Set([...remembered, ...roster.machines.flatMap(({ target }) => target ?? [])])].sort();
}
