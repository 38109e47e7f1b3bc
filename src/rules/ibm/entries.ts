import { providerBuildsFix } from '../../model/ibm-cluster.ts';
import { MAX_ENTRIES, MAX_LISTENERS, type LoadBalancerEntry } from '../../model/ibm-entry.ts';
import type { ImpliedLoadBalancer } from '../../model/implied.ts';
import { CREATE_INFRA, MANAGED_BY } from '../../model/names.ts';
import type { IbmCluster } from '../../model/read.ts';
import type { Report } from '../rule.ts';
import { MANAGE_FIX, quote } from '../wording.ts';
import { POWERVS_KINDS, providerCreates, visibilityFields, VPC_KINDS, type IbmRule } from './subject.ts';

const MAX_VPC_LOAD_BALANCERS = 2;
const LISTS = {
  listeners: 'additionalListeners',
  pools: 'backendPools',
  subnets: 'subnets',
  securityGroups: 'securityGroups',
} as const;
type ListName = keyof typeof LISTS;
const ALL_LISTS = Object.keys(LISTS) as ListName[];

function reportIgnored(entry: LoadBalancerEntry, lists: ListName[], when: string, report: Report): void {
  for (const list of lists) {
    if (entry[list].length === 0) continue;
    report(`${entry.field}.${LISTS[list]}`, `This field is ignored ${when}`, { within: entry.name, id: list });
  }
}

function checkPowerVsSettings({ mode }: IbmCluster, it: ImpliedLoadBalancer, report: Report): void {
  const { entry, name: within } = it;
  if (!entry) return;
  if (mode !== 'own') reportIgnored(entry, ['subnets', 'securityGroups'], 'by the PowerVS provider', report);
  const fix = `remove it, or ${MANAGE_FIX}`;
  if (mode === 'observe' && entry.pools.length > 0) {
    report(`${entry.field}.backendPools`, 'This field is ignored by the PowerVS provider', {
      fix,
      within,
      id: 'pools',
    });
  } else if (entry.pools.length > 0) {
    const used = new Set(it.pools.map(({ declared }) => declared));
    const reads = [`${entry.field}.additionalListeners`, `${entry.field}.name`];
    for (const { field, name = '' } of entry.pools.filter((pool) => !used.has(pool))) {
      report(`${field}.name`, `No listener uses pool ${quote(name)}`, {
        fix: "set it as a listener's defaultPoolName, or remove it",
        within,
        id: name,
        reads,
      });
    }
  }
  for (const { field, name = '', protocol } of mode === 'observe' ? [] : entry.pools) {
    if (protocol !== 'tcp')
      report(`${field}.protocol`, `Protocol ${quote(protocol)} is ignored, as PowerVS pools are always tcp`, {
        fix: 'use tcp',
        within,
        id: `${name} tcp`,
      });
  }
  it.listeners.forEach(({ declared, pool, port }, index) => {
    if (!declared?.defaultPoolName || declared.defaultPoolName === pool || it.pools[index]?.declared) return;
    const details = { within, reads: [`${entry.field}.backendPools`, `${declared.field}.port`] };
    report(
      `${declared.field}.defaultPoolName`,
      `This field is ignored, as PowerVS always names the pool additional-pool-${port}`,
      details,
    );
  });
}

export const ENTRY_RULES: IbmRule[] = [
  {
    id: 'list-too-long',
    severity: 'error',
    unsafe: true,
    summary: `A cluster lists over ${MAX_ENTRIES} load balancers, or one of them over ${MAX_LISTENERS} listeners or pools.`,
    reason: 'That is far more than IBM Cloud allows. lbwarden does not read the rest of the list.',
    fix: 'shorten the list',
    check({ resource: { entries, paths } }, report) {
      if (entries.length > MAX_ENTRIES) report(paths.entries, `Too many items: the limit is ${MAX_ENTRIES}`);
      for (const entry of entries) {
        if (entry.listeners.length <= MAX_LISTENERS && entry.pools.length <= MAX_LISTENERS) continue;
        const list = entry.listeners.length > MAX_LISTENERS ? LISTS.listeners : LISTS.pools;
        report(`${entry.field}.${list}`, `Too many items: the limit is ${MAX_LISTENERS}`, { within: entry.name });
      }
    },
  },
  {
    id: 'load-balancer-missing',
    severity: 'error',
    kinds: ['IBMVPCCluster'],
    unsafe: true,
    summary: 'A VPC cluster has no load balancer.',
    reason:
      'With `spec.network` there is no default, and `controlPlaneLoadBalancer` is ignored. Without it, either that block or an endpoint is needed.',
    fix: 'add a load balancer with a name',
    check({ resource }, report) {
      if (!providerCreates(resource) || resource.entries.length > 0) return;
      const { paths, traits, endpoint } = resource;
      if (!traits.findsByEndpoint)
        report(paths.entries, 'Required value: with spec.network there is no default load balancer');
      else if (!endpoint.host) {
        const details = { reads: [paths.network, paths.endpoint] };
        report(paths.entries, 'Required value: the cluster has neither a load balancer nor an endpoint', details);
      }
    },
  },
  {
    id: 'load-balancer-limit',
    severity: 'error',
    kinds: VPC_KINDS,
    summary: 'A VPC cluster lists more than two load balancers.',
    reason: 'The provider fails on every reconcile, and the cluster never becomes ready.',
    fix: 'keep one public and one private load balancer',
    check({ resource }, report) {
      if (!providerCreates(resource) || resource.entries.length <= MAX_VPC_LOAD_BALANCERS) return;
      report(
        resource.paths.entries,
        `Too many load balancers: the VPC provider supports at most ${MAX_VPC_LOAD_BALANCERS}`,
      );
    },
  },
  {
    id: 'public-load-balancer-missing',
    severity: 'error',
    summary: 'No load balancer can give the cluster its endpoint.',
    reason:
      'PowerVS takes the endpoint from a public load balancer, and a `Reference` does not count. VPC accepts one private load balancer, but not two.',
    fix: 'add a public load balancer, or make one public',
    check({ resource }, report) {
      const { entries, traits, mode } = resource;
      if (mode === 'none' || !resource.providerBuilds || entries.length < (traits.needsPublic ? 1 : 2)) return;
      if (mode === 'own' && !traits.needsPublic) return;
      if (entries.some((entry) => entry.public && (!entry.reference || traits.publishesReferences))) return;
      const details = { onlyWarn: resource.template || mode === 'own', reads: visibilityFields(resource) };
      report(resource.paths.entries, 'The provider needs a public load balancer for the API endpoint', details);
    },
  },
  {
    id: 'control-plane-block-missing',
    severity: 'warning',
    kinds: ['IBMVPCCluster'],
    summary: 'A VPC cluster with `spec.network` has neither an endpoint nor `controlPlaneLoadBalancer`.',
    reason:
      "The provider's own webhook asks for one of the two, although the block is ignored when `spec.network` is set.",
    fix: 'set its name to that of a load balancer in spec.network',
    check({ resource }, report) {
      const { traits, paths, mode, ignoredEntry, endpoint, entries } = resource;
      if (traits.readsNameOnly || mode === 'none' || ignoredEntry || endpoint.host || entries.length === 0) return;
      const message = "The provider's webhook requires this field while the cluster has no endpoint";
      report(paths.singleEntry, message, { reads: [paths.endpoint] });
    },
  },
  {
    id: 'load-balancer-by-id',
    severity: 'warning',
    kinds: POWERVS_KINDS,
    summary: 'A PowerVS load balancer is given by id alone.',
    reason: 'The machine controller looks load balancers up by name, so every reconcile of a machine fails.',
    fix: 'refer to it by name',
    check({ loadBalancers }, report) {
      for (const { entry, id, name } of loadBalancers) {
        if (entry && id && !name)
          report(`${entry.field}.id`, 'The PowerVS machine controller cannot find a load balancer by id', { id });
      }
    },
  },
  {
    id: 'load-balancer-always-public',
    severity: 'warning',
    kinds: VPC_KINDS,
    summary: '`controlPlaneLoadBalancer` asks for a private load balancer.',
    reason: 'Without `spec.network` the provider builds a public one whatever this field says.',
    fix: 'list it under spec.network.loadBalancers to make it private',
    check({ resource }, report) {
      const [entry] = resource.entries;
      if (!resource.traits.readsNameOnly || !providerCreates(resource) || entry?.public !== false) return;
      report(`${entry.field}.public`, 'The provider ignores this field and creates a public load balancer');
    },
  },
  {
    id: 'load-balancers-ignored',
    severity: 'warning',
    kinds: POWERVS_KINDS,
    summary: 'A PowerVS cluster lists load balancers that the provider will not build.',
    reason: `The provider builds them only under \`topology: LoadBalancer\` or, up to v0.14, the annotation \`${CREATE_INFRA}: "true"\`.`,
    fix: 'set spec.topology: LoadBalancer',
    check({ resource }, report) {
      const { mode, entries, annotations, template } = resource;
      if (mode !== 'none' || entries.length === 0 || template || MANAGED_BY in annotations) return;
      const message = 'The provider is not asked to create infrastructure, so these load balancers are never built';
      report(resource.paths.entries, message, { fix: providerBuildsFix(resource) });
    },
  },
  {
    id: 'setting-ignored',
    severity: 'warning',
    summary: 'A load balancer setting has no effect on this kind of cluster.',
    reason:
      'The PowerVS provider ignores pools, subnets and security groups. Of `controlPlaneLoadBalancer` the VPC provider reads only the name, and with `spec.network` nothing. It never configures a load balancer given by id.',
    fix: 'remove it',
    check({ resource, loadBalancers }, report) {
      const { traits, mode, ignoredEntry } = resource;
      if (ignoredEntry && mode !== 'none') reportIgnored(ignoredEntry, ALL_LISTS, 'when spec.network is set', report);
      for (const it of loadBalancers) {
        if (!it.entry) continue;
        if (traits.readsNameOnly) {
          const lists: ListName[] = mode === 'own' ? ['listeners', 'pools'] : ALL_LISTS;
          reportIgnored(it.entry, lists, 'unless the load balancer is listed under spec.network', report);
        } else if (traits.generatesPools) checkPowerVsSettings(resource, it, report);
        else if (it.reference && mode === 'observe') {
          reportIgnored(it.entry, ALL_LISTS, 'for a load balancer that is given by id', report);
        }
      }
    },
  },
];
