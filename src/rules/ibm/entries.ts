import { MAX_ENTRIES, MAX_LISTENERS, type LoadBalancerEntry } from '../../model/ibm-entry.ts';
import type { ImpliedLoadBalancer } from '../../model/implied.ts';
import { CREATE_INFRA, MANAGED_BY } from '../../model/names.ts';
import type { IbmCluster } from '../../model/read.ts';
import type { Report } from '../rule.ts';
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

function reportIgnored(entry: LoadBalancerEntry, lists: ListName[], why: string, report: Report): void {
  for (const list of lists) {
    if (entry[list].length > 0) report(`${entry.field}.${LISTS[list]}`, why, { within: entry.name, id: list });
  }
}

function checkPowerVsSettings({ mode }: IbmCluster, it: ImpliedLoadBalancer, report: Report): void {
  const { entry, name: within } = it;
  if (!entry) return;
  if (mode !== 'own') reportIgnored(entry, ['subnets', 'securityGroups'], 'the PowerVS provider ignores it', report);
  const fix = 'remove it, or annotate lbwarden.dev/sync: manage';
  if (mode === 'observe' && entry.pools.length > 0) {
    report(`${entry.field}.backendPools`, 'the PowerVS provider ignores it', { fix, within, id: 'pools' });
  } else if (entry.pools.length > 0) {
    const used = new Set(it.pools.map(({ declared }) => declared));
    const reads = [`${entry.field}.additionalListeners`, `${entry.field}.name`];
    for (const { field, name = '' } of entry.pools.filter((pool) => !used.has(pool))) {
      report(`${field}.name`, 'no listener uses this pool', {
        fix: 'name it in a defaultPoolName',
        within,
        id: name,
        reads,
      });
    }
  }
  for (const { field, name = '', protocol } of mode === 'observe' ? [] : entry.pools) {
    if (protocol !== 'tcp')
      report(`${field}.protocol`, 'a PowerVS pool is always tcp', { fix: 'use tcp', within, id: `${name} tcp` });
  }
  it.listeners.forEach(({ declared, pool, port }, index) => {
    if (!declared?.defaultPoolName || declared.defaultPoolName === pool || it.pools[index]?.declared) return;
    const details = { within, reads: [`${entry.field}.backendPools`, `${declared.field}.port`] };
    report(`${declared.field}.defaultPoolName`, `the pool is always additional-pool-${port}`, details);
  });
}

export const ENTRY_RULES: IbmRule[] = [
  {
    id: 'list-too-long',
    severity: 'error',
    unsafe: true,
    summary: `A cluster lists over ${MAX_ENTRIES} load balancers, or one of them over ${MAX_LISTENERS} listeners or pools.`,
    reason: 'That is far past what the cloud allows, and lbwarden reads no further.',
    fix: 'list fewer',
    check({ resource: { entries, entriesField } }, report) {
      if (entries.length > MAX_ENTRIES) report(entriesField, `has over ${MAX_ENTRIES} items`);
      for (const entry of entries) {
        if (entry.listeners.length <= MAX_LISTENERS && entry.pools.length <= MAX_LISTENERS) continue;
        const list = entry.listeners.length > MAX_LISTENERS ? LISTS.listeners : LISTS.pools;
        report(`${entry.field}.${list}`, `has over ${MAX_LISTENERS} items`, { within: entry.name });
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
    fix: 'add a named load balancer',
    check({ resource }, report) {
      if (!providerCreates(resource) || resource.entries.length > 0) return;
      if (resource.shape === 'vpc-network') report(resource.entriesField, 'with spec.network there is no default');
      else if (!resource.endpoint.host) {
        report(resource.entriesField, 'is needed without an endpoint', {
          reads: ['spec.network', 'spec.controlPlaneEndpoint'],
        });
      }
    },
  },
  {
    id: 'load-balancer-limit',
    severity: 'error',
    kinds: VPC_KINDS,
    summary: 'A VPC cluster lists more than two load balancers.',
    reason: 'The provider fails on every pass.',
    fix: 'keep one public and one private',
    check({ resource }, report) {
      if (!providerCreates(resource) || resource.entries.length <= MAX_VPC_LOAD_BALANCERS) return;
      report(resource.entriesField, `the provider takes ${MAX_VPC_LOAD_BALANCERS} at most`);
    },
  },
  {
    id: 'public-load-balancer-missing',
    severity: 'error',
    summary: 'No load balancer can give the cluster its endpoint.',
    reason:
      'PowerVS takes the endpoint from a public load balancer, and a `Reference` does not count. VPC accepts one private load balancer, but not two.',
    fix: 'make one of them public',
    check({ resource }, report) {
      const { entries, shape, mode, family } = resource;
      if (mode === 'none' || !resource.providerBuilds || entries.length < (family === 'vpc' ? 2 : 1)) return;
      if (mode === 'own' && family === 'vpc') return;
      if (entries.some((entry) => entry.public && !(entry.reference && shape === 'powervs-union'))) return;
      const details = { onlyWarn: resource.template || mode === 'own', reads: visibilityFields(resource) };
      report(resource.entriesField, 'the provider needs a public one for the endpoint', details);
    },
  },
  {
    id: 'control-plane-block-missing',
    severity: 'warning',
    kinds: ['IBMVPCCluster'],
    summary: 'A VPC cluster with `spec.network` has neither an endpoint nor `controlPlaneLoadBalancer`.',
    reason: "The provider's own webhook asks for one of the two, although this shape then ignores the block.",
    fix: "repeat a load balancer's name there",
    check({ resource }, report) {
      const { shape, mode, ignoredEntry, endpoint, entries } = resource;
      if (shape !== 'vpc-network' || mode === 'none' || ignoredEntry || endpoint.host || entries.length === 0) return;
      const details = { reads: ['spec.controlPlaneEndpoint'] };
      report('spec.controlPlaneLoadBalancer', "the provider's webhook wants it until there is an endpoint", details);
    },
  },
  {
    id: 'load-balancer-by-id',
    severity: 'warning',
    kinds: POWERVS_KINDS,
    summary: 'A PowerVS load balancer is given by id alone.',
    reason: 'The machine controller looks load balancers up by name, so each of its passes ends in an error.',
    fix: 'give its name',
    check({ loadBalancers }, report) {
      for (const { entry, id, name } of loadBalancers) {
        if (entry && id && !name) report(`${entry.field}.id`, 'machines find a load balancer only by name', { id });
      }
    },
  },
  {
    id: 'load-balancer-always-public',
    severity: 'warning',
    kinds: VPC_KINDS,
    summary: '`controlPlaneLoadBalancer` asks for a private load balancer.',
    reason: 'Without `spec.network` the provider builds a public one whatever this field says.',
    fix: 'use spec.network.loadBalancers',
    check({ resource }, report) {
      const [entry] = resource.entries;
      if (resource.shape !== 'vpc-single' || !providerCreates(resource) || entry?.public !== false) return;
      report(`${entry.field}.public`, 'a new load balancer is public regardless');
    },
  },
  {
    id: 'load-balancers-ignored',
    severity: 'warning',
    kinds: POWERVS_KINDS,
    summary: 'A PowerVS cluster lists load balancers that nobody builds.',
    reason: `The provider builds them only under \`topology: LoadBalancer\` or, up to v0.14, the annotation \`${CREATE_INFRA}: "true"\`.`,
    fix: 'set topology: LoadBalancer',
    check({ resource }, report) {
      const { mode, entries, annotations, template, shape } = resource;
      if (mode !== 'none' || entries.length === 0 || template || MANAGED_BY in annotations) return;
      const details = shape === 'powervs-flat' ? { fix: `annotate ${CREATE_INFRA}: "true"` } : {};
      report(resource.entriesField, 'the provider will not build these', details);
    },
  },
  {
    id: 'setting-ignored',
    severity: 'warning',
    summary: 'A load balancer setting has no effect in this shape of cluster.',
    reason:
      'The PowerVS provider ignores pools, subnets and security groups. Of `controlPlaneLoadBalancer` the VPC provider reads only the name, and with `spec.network` nothing. It never configures a load balancer given by id.',
    fix: 'remove it',
    check({ resource, loadBalancers }, report) {
      const { shape, mode, ignoredEntry } = resource;
      if (ignoredEntry && mode !== 'none')
        reportIgnored(ignoredEntry, ALL_LISTS, 'is ignored with spec.network', report);
      for (const it of loadBalancers) {
        if (!it.entry) continue;
        if (shape === 'vpc-single') {
          const lists: ListName[] = mode === 'own' ? ['listeners', 'pools'] : ALL_LISTS;
          reportIgnored(it.entry, lists, 'is ignored without spec.network', report);
        } else if (shape !== 'vpc-network') checkPowerVsSettings(resource, it, report);
        else if (it.reference && mode === 'observe') {
          reportIgnored(it.entry, ALL_LISTS, 'is ignored for an existing load balancer', report);
        }
      }
    },
  },
];
