import { MAX_IBM_NAME, type ImpliedLoadBalancer, type ImpliedPool } from '../../model/implied.ts';
import { isVpcRegion } from '../../model/hostname.ts';
import { IBM_NAME_FORM, isIbmName } from '../../model/limits.ts';
import type { IbmCluster } from '../../model/read.ts';
import { counted } from '../../model/text.ts';
import { keyOf } from '../context-keys.ts';
import { repeats } from '../lists.ts';
import { mention, quote } from '../wording.ts';
import { CLUSTER_KINDS, nameField, providerCreates, visibilityFields, type IbmRule } from './subject.ts';

/** Of the pools that a provider generates, only the API pool has the load balancer's name in its own. */
function invalidPool({ traits }: IbmCluster, { pools }: ImpliedLoadBalancer): ImpliedPool | undefined {
  if (traits.buildsAsListed) return pools.find(({ name }) => name !== undefined && !isIbmName(name));
  return (pools[0]?.name?.length ?? 0) > MAX_IBM_NAME ? pools[0] : undefined;
}

export const NAME_RULES: IbmRule[] = [
  {
    id: 'load-balancer-name-invalid',
    severity: 'error',
    unsafe: true,
    summary: 'The cloud refuses the name of a load balancer or pool, whether written or generated.',
    reason:
      "Generated names count too: PowerVS names the API pool `<load balancer>-pool-<port>`, which leaves 53 characters, and default names start with the cluster's.",
    fix: IBM_NAME_FORM,
    check({ resource, loadBalancers }, report) {
      for (const it of loadBalancers) {
        if (it.reference || it.name === undefined) continue;
        const written = it.entry?.name !== undefined;
        const field = written ? nameField(resource, it) : 'metadata.name';
        const validName = isIbmName(it.name);
        if (!validName && (written || !resource.template))
          report(field, `Invalid load balancer name ${quote(it.name)}`);
        // A pool that is named after an invalid load balancer name would only repeat that finding.
        const pool = validName ? invalidPool(resource, it) : undefined;
        if (!pool?.name || pool.name.endsWith('NaN')) continue;
        if (!resource.traits.buildsAsListed) {
          if (!written && resource.template) continue;
          const fix = `shorten it by ${counted(pool.name.length - MAX_IBM_NAME, 'character')}`;
          const message = `Too long: the provider appends "${pool.name.slice(it.name.length)}" to name the API pool`;
          report(field, message, { fix, id: it.name });
        } else if (pool.declared) {
          report(`${pool.declared.field}.name`, `Invalid pool name ${quote(pool.name)}`, {
            within: it.name,
            id: 'pool',
          });
        } else if (!resource.template) report('metadata.name', `Invalid pool name ${quote(pool.name)}`);
      }
    },
  },
  {
    id: 'load-balancer-name-missing',
    severity: 'error',
    kinds: CLUSTER_KINDS,
    summary: "The endpoint's load balancer has no name.",
    reason:
      'On PowerVS it is created under one generated name and looked up under another, so the cluster never gets an endpoint. `controlPlaneLoadBalancer` has no default name at all.',
    fix: 'give the load balancer a name',
    check({ resource }, report) {
      const { traits, endpoint } = resource;
      if (!providerCreates(resource) || traits.buildsAsListed || (traits.findsByEndpoint && endpoint.host)) return;
      const candidates = resource.entries.filter((entry) => entry.public || traits.readsNameOnly);
      const [first] = candidates;
      if (!first || candidates.some(({ name, id }) => name ?? id)) return;
      const details = { onlyWarn: candidates.length > 1, reads: [...visibilityFields(resource), first.field + '.id'] };
      report(`${first.field}.name`, 'Required value: without it the cluster never gets an API endpoint', details);
    },
  },
  {
    id: 'load-balancer-name-duplicate',
    severity: 'error',
    unsafe: true,
    summary: 'Two entries have the same load balancer name.',
    reason: 'The second entry adopts the load balancer of the first, and its listeners are never made.',
    fix: 'give each load balancer its own name',
    check({ resource, loadBalancers }, report) {
      for (const it of repeats(loadBalancers, ({ name }) => name)) {
        if (resource.template && !it.entry?.name) continue;
        const reads = it.entry?.name ? [] : visibilityFields(resource);
        report(nameField(resource, it), `Duplicate load balancer name ${quote(it.name ?? '')}`, { reads });
      }
    },
  },
  {
    id: 'load-balancer-name-taken',
    severity: 'warning',
    kinds: CLUSTER_KINDS,
    summary: 'Another cluster in the same region uses this load balancer name.',
    reason:
      'Within one account and region the provider adopts a load balancer by name, unchecked, and may delete it with either cluster.',
    fix: 'choose another name, unless the two are in different accounts',
    check({ resource, context, loadBalancers }, report) {
      for (const it of loadBalancers) {
        const other = it.name && !it.reference ? context.inventory.otherUserOfName(resource, it.name) : undefined;
        if (!other) continue;
        const reads = it.entry?.name ? [resource.paths.region] : [resource.paths.region, 'metadata.name'];
        const message = `${mention(other, resource, 'Another cluster')} has a load balancer of the same name`;
        report(nameField(resource, it), message, { id: it.name ?? '', reads, restsOn: [keyOf(other)] });
      }
    },
  },
  {
    id: 'region-invalid',
    severity: 'error',
    unsafe: true,
    summary: 'The VPC region is not the name of a region.',
    reason: "It becomes part of the API's host name. A zone or a PowerVS region in its place only warns.",
    fix: 'use a VPC region such as us-south',
    check({ resource }, report) {
      const { region } = resource.network;
      if (resource.mode === 'none' || region === undefined || isVpcRegion(region)) return;
      report(resource.paths.region, `Invalid VPC region ${quote(region)}`, {
        onlyWarn: isIbmName(region) || resource.template,
      });
    },
  },
];
