import { MAX_IBM_NAME } from '../../model/implied.ts';
import { isVpcRegion } from '../../model/hostname.ts';
import { IBM_NAME_FORM, isIbmName } from '../../model/limits.ts';
import { repeats } from '../lists.ts';
import { mention, quote } from '../wording.ts';
import { nameField, providerCreates, regionField, visibilityFields, type IbmRule } from './subject.ts';

export const NAME_RULES: IbmRule[] = [
  {
    id: 'load-balancer-name-invalid',
    severity: 'error',
    unsafe: true,
    summary: 'The cloud refuses the name of a load balancer or pool, be it written or generated.',
    reason:
      "Generated names count too: PowerVS names the API pool `<load balancer>-pool-<port>`, which leaves 53 characters, and default names start with the cluster's.",
    fix: IBM_NAME_FORM,
    check({ resource, loadBalancers }, report) {
      for (const it of loadBalancers) {
        if (it.reference || it.name === undefined) continue;
        const written = it.entry?.name !== undefined;
        const field = written ? nameField(resource, it) : 'metadata.name';
        const validName = isIbmName(it.name);
        if (!validName && (written || !resource.template)) report(field, `${quote(it.name)} is no load balancer name`);
        // Past a bad name, a pool that is named after it adds nothing.
        const pool = validName ? it.pools.find(({ name }) => name !== undefined && !isIbmName(name)) : undefined;
        if (!pool?.name || pool.name.endsWith('NaN')) continue;
        if (resource.shape !== 'vpc-network') {
          if (pool !== it.pools[0] || (!written && resource.template)) continue;
          const fix = `shorten it by ${pool.name.length - MAX_IBM_NAME}`;
          report(field, `leaves no room for the pool name's "${pool.name.slice(it.name.length)}"`, {
            fix,
            id: it.name,
          });
        } else if (pool.declared) {
          report(`${pool.declared.field}.name`, `${quote(pool.name)} is no pool name`, { within: it.name, id: 'pool' });
        } else if (!resource.template) report('metadata.name', `${quote(pool.name)} is no pool name`);
      }
    },
  },
  {
    id: 'load-balancer-name-missing',
    severity: 'error',
    kinds: ['IBMPowerVSCluster', 'IBMVPCCluster'],
    summary: "The endpoint's load balancer has no name.",
    reason:
      'On PowerVS it is created under one generated name and looked up under another, so the cluster never gets an endpoint. `controlPlaneLoadBalancer` has no default name at all.',
    fix: 'name it',
    check({ resource }, report) {
      if (!providerCreates(resource) || resource.shape === 'vpc-network') return;
      if (resource.shape === 'vpc-single' && resource.endpoint.host) return;
      const candidates = resource.entries.filter((entry) => entry.public || resource.shape === 'vpc-single');
      const [first] = candidates;
      if (!first || candidates.some(({ name, id }) => name ?? id)) return;
      const details = { onlyWarn: candidates.length > 1, reads: [...visibilityFields(resource), first.field + '.id'] };
      report(`${first.field}.name`, 'without it the cluster never gets an endpoint', details);
    },
  },
  {
    id: 'load-balancer-name-duplicate',
    severity: 'error',
    unsafe: true,
    summary: 'Two entries come to the same load balancer name.',
    reason: 'The second entry adopts the load balancer of the first, and its listeners are never made.',
    fix: 'give each its own name',
    check({ resource, loadBalancers }, report) {
      for (const it of repeats(loadBalancers, ({ name }) => name)) {
        if (resource.template && !it.entry?.name) continue;
        const reads = it.entry?.name ? [] : visibilityFields(resource);
        report(nameField(resource, it), `${quote(it.name ?? '')} is used twice`, { reads });
      }
    },
  },
  {
    id: 'load-balancer-name-taken',
    severity: 'warning',
    kinds: ['IBMPowerVSCluster', 'IBMVPCCluster'],
    summary: 'Another cluster in the same region uses this load balancer name.',
    reason:
      'Within one account and region the provider adopts a load balancer by name, unchecked, and may delete it with either cluster.',
    fix: 'rename it, unless the accounts differ',
    check({ resource, context, loadBalancers }, report) {
      for (const it of loadBalancers) {
        const rival = it.name && !it.reference ? context.inventory.rivalFor(resource, it.name) : undefined;
        if (!rival) continue;
        const reads = it.entry?.name ? [regionField(resource)] : [regionField(resource), 'metadata.name'];
        const message = `${mention(rival, resource, 'another cluster')} uses this name too`;
        report(nameField(resource, it), message, { id: it.name ?? '', reads });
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
      report(regionField(resource), `${quote(region)} is no VPC region`, {
        onlyWarn: isIbmName(region) || resource.template,
      });
    },
  },
];
