// Updates to load balancers that exist. The provider sends listeners and pools once, inside the create call.
import type { BackendPool, LoadBalancerEntry } from '../../model/ibm-entry.ts';
import { endpointLoadBalancer, type ImpliedLoadBalancer } from '../../model/implied.ts';
import type { Reference } from '../../model/json.ts';
import type { IbmCluster } from '../../model/read.ts';
import { compare } from '../lists.ts';
import type { Report } from '../rule.ts';
import { quote } from '../wording.ts';
import { nameField, providerCreates, regionField, visibilityField, type IbmRule, type IbmSubject } from './subject.ts';

const KINDS = ['IBMPowerVSCluster', 'IBMVPCCluster'] as const;
const MANAGE = 'annotate lbwarden.dev/sync: manage';

const identity = ({ name, id }: ImpliedLoadBalancer): string | undefined => name ?? id;

/** A move drops status, so an endpoint counts too. */
function exists({ resource }: IbmSubject): boolean {
  return resource.endpoint.host !== undefined || resource.status.loadBalancers.length > 0;
}

function comparison(now: IbmSubject, before: IbmSubject | undefined): ReturnType<typeof compare<ImpliedLoadBalancer>> {
  if (!before || !exists(before) || now.resource.mode === 'none') return { pairs: [], removed: [] };
  return compare(now.loadBalancers, before.loadBalancers, identity);
}

function publishedLoadBalancer({ resource, loadBalancers }: IbmSubject): ImpliedLoadBalancer | undefined {
  const { host } = resource.endpoint;
  if (!host) return undefined;
  const name = resource.status.loadBalancers.find(({ hostname }) => hostname === host)?.name;
  return loadBalancers.find((it) => name !== undefined && it.name === name) ?? endpointLoadBalancer(loadBalancers);
}

/** An installer may preset an endpoint of its own before there is any load balancer. */
function isSurelyPublished({ endpoint, status }: IbmCluster): boolean {
  return status.loadBalancers.length > 0 || endpoint.host?.endsWith('.appdomain.cloud') === true;
}

function poolText({ algorithm, protocol, monitor: m }: BackendPool): string {
  return `${algorithm} ${protocol} ${m.type} ${m.delay} ${m.timeout} ${m.retries} ${m.port ?? ''} ${m.urlPath ?? ''}`;
}

function referencesText(references: readonly Reference[] = []): string {
  return references.length === 0
    ? ''
    : references
        .map(({ id, name }) => id ?? name)
        .sort()
        .join();
}

function checkListenersAndPools(it: ImpliedLoadBalancer, old: ImpliedLoadBalancer, vpc: boolean, report: Report): void {
  for (const [{ declared, protocol, pool }, was] of compare(it.listeners, old.listeners, ({ port }) => port).pairs) {
    if (!declared || (was?.protocol === protocol && was.pool === pool)) continue;
    const message = `the provider never ${was ? 'changes' : 'adds'} a listener after creation`;
    report(declared.field, message, { reads: [declared.field] });
  }
  for (const [{ declared }, was] of vpc ? compare(it.pools, old.pools, ({ name }) => name).pairs : []) {
    if (!declared?.name || (was?.declared && poolText(was.declared) === poolText(declared))) continue;
    const message = `the provider never ${was ? 'changes' : 'adds'} a pool after creation`;
    report(declared.field, message, { reads: [declared.field] });
  }
}

function checkPlacement(cluster: IbmCluster, entry: LoadBalancerEntry, old: ImpliedLoadBalancer, report: Report): void {
  for (const list of cluster.shape === 'vpc-network' ? (['subnets', 'securityGroups'] as const) : []) {
    if (referencesText(entry[list]) === referencesText(old.entry?.[list])) continue;
    const field = `${entry.field}.${list}`;
    report(field, 'the provider reads it only at creation', { fix: 'change it in the cloud too', reads: [field] });
  }
}

/** An id and a name may stand for the same one. */
function isOtherVpc({ network: { vpc: now } }: IbmCluster, { network: { vpc: old } }: IbmCluster): boolean {
  const key = (['id', 'name'] as const).find((it) => now?.[it] && old?.[it]);
  return key !== undefined && now?.[key] !== old?.[key];
}

export const EDIT_RULES: IbmRule[] = [
  {
    id: 'endpoint-load-balancer-replaced',
    severity: 'error',
    when: 'update',
    kinds: KINDS,
    summary: "An update renames or removes the endpoint's load balancer, or changes the region.",
    reason:
      'A second load balancer is made, and new control plane machines join only that. Cluster API copies the endpoint once, so clients stay on the old one.',
    fix: 'put the old value back',
    check(subject, report, before) {
      const { resource, loadBalancers } = subject;
      const published = before && resource.mode !== 'none' ? publishedLoadBalancer(before) : undefined;
      if (!before || !published) return;
      const region = before.resource.network.region;
      const doubtful = !isSurelyPublished(before.resource);
      if (region !== undefined && resource.network.region !== region) {
        report(regionField(resource), `the endpoint's load balancer is in ${quote(region)}`, { onlyWarn: doubtful });
      }
      const { name, id } = published;
      if (!name || loadBalancers.some((it) => it.name === name || (id !== undefined && it.id === id))) return;
      const known = new Set(before.loadBalancers.map(identity));
      const added = loadBalancers.filter((it) => !known.has(identity(it)));
      const heir = endpointLoadBalancer(added);
      report(heir ? nameField(resource, heir) : resource.entriesField, `clients use ${quote(name)}, which this drops`, {
        // A default name has no old value to put back.
        ...(heir && !published.entry?.name && { fix: `name it "${name}"` }),
        // An id or a host name may well stand for the same load balancer.
        onlyWarn: doubtful || added.some((it) => it.name === undefined),
        reads: published.entry?.name ? [] : ['metadata.name'],
      });
    },
  },
  {
    id: 'load-balancer-abandoned',
    severity: 'warning',
    when: 'update',
    kinds: KINDS,
    summary: 'An update renames or removes a load balancer other than that of the endpoint.',
    reason: 'The provider leaves the old one running, with its members, and no longer adds machines to it.',
    fix: 'delete it in the cloud',
    check(subject, report, before) {
      if (!before || !providerCreates(subject.resource)) return;
      for (const old of comparison(subject, before).removed) {
        if (old.reference || !old.name || old === publishedLoadBalancer(before)) continue;
        const { entriesField, entries } = subject.resource;
        const reads = entries.map(({ field }) => `${field}.name`);
        report(entriesField, `the provider leaves ${quote(old.name)} running`, { reads });
      }
    },
  },
  {
    id: 'listener-removed',
    severity: 'warning',
    when: 'update',
    kinds: KINDS,
    summary: 'An update removes a listener from a load balancer that only the provider manages.',
    reason:
      'The port stays open. On PowerVS the provider then tries to add every machine to its pool on port 0, and fails.',
    fix: `delete it and its pool, or ${MANAGE}`,
    check(subject, report, before) {
      if (subject.resource.mode !== 'observe') return;
      for (const [it, old] of comparison(subject, before).pairs) {
        if (!old || it.reference) continue;
        const field = it.entry ? `${it.entry.field}.additionalListeners` : subject.resource.entriesField;
        for (const { port, api } of compare(it.listeners, old.listeners, (listener) => listener.port).removed) {
          if (!api) report(field, `the provider leaves port ${port} open`, { reads: [field] });
        }
      }
    },
  },
  {
    id: 'edit-not-applied',
    severity: 'warning',
    when: 'update',
    kinds: KINDS,
    summary: 'An update changes a load balancer in a way that never reaches the cloud.',
    reason:
      'The provider sends listeners, pools, subnets and security groups only at creation. Nothing can turn a public load balancer private, or move it to another VPC.',
    fix: MANAGE,
    check(subject, report, before) {
      const { resource } = subject;
      const halts = resource.mode === 'own' ? ', and is no longer synced' : '';
      if (before && exists(before) && resource.mode === 'own' && isOtherVpc(resource, before.resource)) {
        const field = resource.shape === 'vpc-network' ? 'spec.network.vpc' : 'spec.vpc';
        report(field, `a load balancer stays in its VPC${halts}`, {
          fix: 'keep the VPC that it was made in',
          reads: [field],
        });
      }
      for (const [it, old] of comparison(subject, before).pairs) {
        if (!old || !it.entry || it.reference || old.reference) continue;
        if (it.public !== old.public) {
          const message = `a load balancer that was made ${old.public ? 'public' : 'private'} stays so${halts}`;
          report(visibilityField(resource, it.entry), message, { fix: 'add one under a new name' });
        }
        if (resource.mode !== 'own') checkPlacement(resource, it.entry, old, report);
        if (resource.mode === 'observe') checkListenersAndPools(it, old, resource.family === 'vpc', report);
      }
    },
  },
];
