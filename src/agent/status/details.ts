// The part of a LoadBalancerSync's status that shows a survey.
import type { ActualLoadBalancer } from '../../cloud/load-balancer.ts';
import { changeText } from '../planner/change-text.ts';
import { memberKey, type WantedLoadBalancer } from '../planner/wanted.ts';
import type { Description, Reason } from '../sources/description.ts';
import type { Surveyed } from '../survey/surveyed.ts';
import { stateOf } from './verdicts.ts';

/** The object has to stay small whatever the cloud holds. */
const MOST_LINES = 50;

export interface ListenerDetails {
  port: number;
  protocol: string;
  hostname?: string;
  pool?: string;
  selects?: string;
  machines?: { name: string; target: string; port: number; health: string }[];
}

export interface LoadBalancerDetails {
  name: string;
  state: string;
  id?: string;
  hostname?: string;
  public?: boolean;
  listeners?: ListenerDetails[];
}

export interface Details {
  active: string;
  pendingChanges: number;
  changes: string[];
  notes: Reason[];
  dnsRecords?: { name: string; type: string; value: string }[];
  loadBalancers: LoadBalancerDetails[];
}

export function detailsOf({ dnsNames }: Description, survey: Surveyed[]): Details {
  const wanted = survey.filter((surveyed) => surveyed.wanted);
  const changes = survey.flatMap(({ name, changes }) => changes.map((change) => `${name}: ${changeText(change)}`));
  const notes = survey.flatMap(({ name, notes }) =>
    notes.map(({ reason, message }) => ({ reason, message: `${name}: ${message}` })),
  );
  const value = wanted[0]?.actual?.hostname;
  return {
    active: `${wanted.filter((surveyed) => stateOf(surveyed) === 'active').length}/${wanted.length}`,
    pendingChanges: changes.length,
    changes: changes.slice(0, MOST_LINES),
    notes: notes.slice(0, MOST_LINES),
    dnsRecords: value ? dnsNames?.map((name) => ({ name, type: 'CNAME', value })) : undefined,
    loadBalancers: survey.map(loadBalancerDetails),
  };
}

export function loadBalancerDetails(surveyed: Surveyed): LoadBalancerDetails {
  const { name, actual, planned } = surveyed;
  return {
    name,
    state: stateOf(surveyed),
    id: actual?.id,
    hostname: actual?.hostname,
    public: actual?.public ?? planned?.public,
    listeners: planned && listenerDetails(planned, actual),
  };
}

function listenerDetails(planned: WantedLoadBalancer, actual: ActualLoadBalancer | undefined): ListenerDetails[] {
  const behind = (name: string | undefined): Pick<ListenerDetails, 'pool' | 'selects' | 'machines'> => {
    const pool = planned.pools.find((candidate) => candidate.name === name);
    const members = actual?.pools.find((candidate) => candidate.name === name)?.members ?? [];
    const health = new Map(members.map((member) => [memberKey(member), member.health]));
    const listing = pool?.members.some((member) => member.providerAdds) ? ', and machines that list the pool' : '';
    return {
      pool: name,
      selects: pool && pool.selects + listing,
      machines: pool?.members.map((member) => {
        const { machine, target, port } = member;
        return { name: machine, target, port, health: health.get(memberKey(member)) ?? 'absent' };
      }),
    };
  };
  return planned.listeners.flatMap(({ port, protocol, pool, routes }) => [
    { port, protocol, ...behind(pool) },
    ...routes.map((route) => ({ port, protocol, hostname: route.hostname, ...behind(route.pool) })),
  ]);
}
