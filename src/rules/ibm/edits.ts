// Updates to load balancers that exist. The provider sends listeners and pools once, inside the create call.
import { isCloudHostname } from '../../model/hostname.ts';
import { visibilityField } from '../../model/ibm-cluster.ts';
import type { BackendPool, LoadBalancerEntry } from '../../model/ibm-entry.ts';
import { endpointLoadBalancer, type ImpliedLoadBalancer } from '../../model/implied.ts';
import type { Reference } from '../../model/json.ts';
import type { IbmCluster } from '../../model/read.ts';
import { compare } from '../lists.ts';
import type { Report } from '../rule.ts';
import { MANAGE_FIX, quote } from '../wording.ts';
import { CLUSTER_KINDS, nameField, providerCreates, type IbmRule, type IbmSubject } from './subject.ts';

const identity = ({ name, id }: ImpliedLoadBalancer): string | undefined => name ?? id;

/** Whether the load balancers seem to exist. `clusterctl move` drops the status, so an endpoint counts too. */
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
  return status.loadBalancers.length > 0 || isCloudHostname(endpoint.host ?? '');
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

function checkListenersAndPools(
  it: ImpliedLoadBalancer,
  old: ImpliedLoadBalancer,
  pools: boolean,
  report: Report,
): void {
  for (const [{ declared, protocol, pool }, was] of compare(it.listeners, old.listeners, ({ port }) => port).pairs) {
    if (!declared || (was?.protocol === protocol && was.pool === pool)) continue;
    const message = `The provider does not ${was ? 'change' : 'add'} listeners once the load balancer exists`;
    report(declared.field, message, { reads: [declared.field] });
  }
  for (const [{ declared }, was] of pools ? compare(it.pools, old.pools, ({ name }) => name).pairs : []) {
    if (!declared?.name || (was?.declared && poolText(was.declared) === poolText(declared))) continue;
    const message = `The provider does not ${was ? 'change' : 'add'} pools once the load balancer exists`;
    report(declared.field, message, { reads: [declared.field] });
  }
}

function checkPlacement(cluster: IbmCluster, entry: LoadBalancerEntry, old: ImpliedLoadBalancer, report: Report): void {
  for (const list of cluster.traits.buildsAsListed ? (['subnets', 'securityGroups'] as const) : []) {
    if (referencesText(entry[list]) === referencesText(old.entry?.[list])) continue;
    const field = `${entry.field}.${list}`;
    const details = { fix: 'make the same change in IBM Cloud', reads: [field] };
    report(field, `The provider sets ${list} only when it creates the load balancer`, details);
  }
}

/** An id and a name may be the same VPC, so only two ids or two names can differ. */
function isOtherVpc({ network: { vpc: now } }: IbmCluster, { network: { vpc: old } }: IbmCluster): boolean {
  const key = (['id', 'name'] as const).find((it) => now?.[it] && old?.[it]);
  return key !== undefined && now?.[key] !== old?.[key];
}

export const EDIT_RULES: IbmRule[] = [
  {
    id: 'endpoint-load-balancer-replaced',
    severity: 'error',
    when: 'update',
    kinds: CLUSTER_KINDS,
    summary: "An update renames or removes the endpoint's load balancer, or changes the region.",
    reason:
      'A second load balancer is made, and new control plane machines join only that. Cluster API copies the endpoint once, so clients stay on the old one.',
    fix: 'restore the previous value',
    check(subject, report, before) {
      const { resource, loadBalancers } = subject;
      const published = before && resource.mode !== 'none' ? publishedLoadBalancer(before) : undefined;
      if (!before || !published) return;
      const region = before.resource.network.region;
      const mayBeUnpublished = !isSurelyPublished(before.resource);
      if (region !== undefined && resource.network.region !== region) {
        const message = `The load balancer of the API endpoint is in ${quote(region)} and cannot move`;
        report(resource.paths.region, message, { onlyWarn: mayBeUnpublished });
      }
      const { name, id } = published;
      if (!name || loadBalancers.some((it) => it.name === name || (id !== undefined && it.id === id))) return;
      const known = new Set(before.loadBalancers.map(identity));
      const added = loadBalancers.filter((it) => !known.has(identity(it)));
      const successor = endpointLoadBalancer(added);
      const message = `This update drops load balancer ${quote(name)}, which serves the API endpoint`;
      report(successor ? nameField(resource, successor) : resource.paths.entries, message, {
        // A default name was never written in the spec, so the fix spells it out.
        ...(successor && !published.entry?.name && { fix: `name it "${name}"` }),
        // An entry without a name may refer to the same load balancer by its id.
        onlyWarn: mayBeUnpublished || added.some((it) => it.name === undefined),
        reads: published.entry?.name ? [] : ['metadata.name'],
      });
    },
  },
  {
    id: 'load-balancer-abandoned',
    severity: 'warning',
    when: 'update',
    kinds: CLUSTER_KINDS,
    summary: 'An update renames or removes a load balancer other than that of the endpoint.',
    reason: 'The provider leaves the old one running, with its members, and no longer adds machines to it.',
    fix: 'delete it in IBM Cloud once it is unused',
    check(subject, report, before) {
      if (!before || !providerCreates(subject.resource)) return;
      for (const old of comparison(subject, before).removed) {
        if (old.reference || !old.name || old === publishedLoadBalancer(before)) continue;
        const { paths, entries } = subject.resource;
        const reads = entries.map(({ field }) => `${field}.name`);
        report(
          paths.entries,
          `The provider does not delete load balancer ${quote(old.name)}, which is no longer listed`,
          { reads },
        );
      }
    },
  },
  {
    id: 'listener-removed',
    severity: 'warning',
    when: 'update',
    kinds: CLUSTER_KINDS,
    summary: 'An update removes a listener from a load balancer that only the provider manages.',
    reason:
      'The port stays open. On PowerVS the provider then tries to add every machine to its pool on port 0, and fails.',
    fix: `delete it and its pool in IBM Cloud, or ${MANAGE_FIX}`,
    check(subject, report, before) {
      if (subject.resource.mode !== 'observe') return;
      for (const [it, old] of comparison(subject, before).pairs) {
        if (!old || it.reference) continue;
        const field = it.entry ? `${it.entry.field}.additionalListeners` : subject.resource.paths.entries;
        for (const { port, api } of compare(it.listeners, old.listeners, (listener) => listener.port).removed) {
          if (!api) report(field, `The provider does not delete the listener on port ${port}`, { reads: [field] });
        }
      }
    },
  },
  {
    id: 'edit-not-applied',
    severity: 'warning',
    when: 'update',
    kinds: CLUSTER_KINDS,
    summary: 'An update changes a load balancer in a way that never reaches the cloud.',
    reason:
      'The provider sends listeners, pools, subnets and security groups only at creation. Nothing can turn a public load balancer private, or move it to another VPC.',
    fix: MANAGE_FIX,
    check(subject, report, before) {
      const { resource } = subject;
      const halts = resource.mode === 'own' ? ', so lbwarden stops syncing it' : '';
      if (before && exists(before) && resource.mode === 'own' && isOtherVpc(resource, before.resource)) {
        const field = resource.paths.vpc;
        report(field, `An existing load balancer cannot move to another VPC${halts}`, {
          fix: 'restore the previous VPC',
          reads: [field],
        });
      }
      for (const [it, old] of comparison(subject, before).pairs) {
        if (!old || !it.entry || it.reference || old.reference) continue;
        if (it.public !== old.public) {
          const message = `An existing load balancer cannot become ${it.public ? 'public' : 'private'}${halts}`;
          report(visibilityField(resource, it.entry), message, {
            fix: 'restore the value, and add a load balancer with a new name',
          });
        }
        if (resource.mode !== 'own') checkPlacement(resource, it.entry, old, report);
        if (resource.mode === 'observe') checkListenersAndPools(it, old, resource.traits.buildsAsListed, report);
      }
    },
  },
];
