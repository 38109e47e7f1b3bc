// Updates to what is fixed when a Service's load balancer is created.
import { isIbmName } from '../../model/limits.ts';
import type { Service } from '../../model/read.ts';
import { subnetForm } from '../../model/service-options.ts';
import { FEATURES_FIELD, isServed, optionField, showsVpc, type ServiceRule } from './scope.ts';

/** An edit that an existing load balancer may not be able to follow. */
interface Edit {
  field: string;
  /** A clause about an existing load balancer. */
  why: string;
  /** No controller that may serve the Service can follow it. */
  certain: boolean;
  fix?: string | undefined;
}

const IP_TYPES = ['public', 'private'];

function hasValidIpType({ options }: Service): boolean {
  return IP_TYPES.includes(options.given['ip-type'] ?? 'public');
}

function visibilityEdit(now: Service, old: Service): Edit | undefined {
  if (now.options.public === old.options.public || (old.ours && !hasValidIpType(old))) return undefined;
  return {
    field: optionField('ip-type'),
    why: `a VPC load balancer cannot become ${now.options.public ? 'public' : 'private'}`,
    certain: (showsVpc(old) || showsVpc(now)) && hasValidIpType(old) && hasValidIpType(now),
  };
}

function familyEdit(now: Service, old: Service): Edit | undefined {
  if (now.options.nlb === old.options.nlb) return undefined;
  // No application load balancer is ever built for UDP, and adding nlb is the fix that another rule advises.
  if (now.options.nlb && old.ports.some(({ protocol }) => protocol === 'UDP')) return undefined;
  const why = `a load balancer cannot change ${now.options.nlb ? 'to' : 'from'} nlb`;
  return { field: FEATURES_FIELD, why, certain: now.ours };
}

function nameEdit(now: Service, { options: { name }, ours }: Service): Edit | undefined {
  // No load balancer is ever built under a name that is refused, so correcting that name changes nothing.
  const wasRefused = name !== undefined && (!isIbmName(name) || (ours && name.startsWith('kube-')));
  if (now.options.name === name || wasRefused) return undefined;
  const field = optionField('vpc-lb-name');
  if (ours) return { field, why: 'a load balancer keeps its name', certain: true };
  return {
    field,
    why: 'a load balancer is not renamed, so the old one stays',
    certain: false,
    fix: 'delete the old one in IBM Cloud',
  };
}

/** Whether `now` surely names a subnet that `old` does not. An id, a name and a CIDR block may be one subnet. */
function hasOtherSubnet(now: readonly string[], old: readonly string[]): boolean {
  const forms = new Set(old.map(subnetForm));
  const known = new Set(old);
  return forms.size === 1 && now.some((subnet) => !known.has(subnet) && forms.has(subnetForm(subnet)));
}

function placementEdit(now: Service, old: Service): Edit | undefined {
  const [is, was] = [now.options, old.options];
  const network = is.nlb && was.nlb;
  // The agent moves an application load balancer, and never builds a network one on several subnets.
  if (now.ours && (!network || was.subnets.length > 1)) return undefined;
  const why = network ? 'a network load balancer cannot move' : 'a load balancer can move only on IKS and ROKS';
  const fix = network ? undefined : 'elsewhere, recreate the Service';
  if (is.subnets.toSorted().join() !== was.subnets.toSorted().join()) {
    return { field: optionField('vpc-subnets'), why, fix, certain: network && hasOtherSubnet(is.subnets, was.subnets) };
  }
  if (is.zone === was.zone || is.subnets.length > 0 || !showsVpc(old)) return undefined;
  return { field: optionField('zone'), why, fix, certain: now.ours && was.zone !== undefined };
}

const EDITS = [visibilityEdit, familyEdit, nameEdit, placementEdit];

export const SERVICE_EDIT_RULES: ServiceRule[] = [
  {
    id: 'service-annotation-immutable',
    severity: 'error',
    when: 'update',
    summary: 'An update changes what is fixed when the load balancer is created.',
    reason:
      "Public or private, application or network, the name, and a network load balancer's subnet cannot change. Only a Service with an ingress in its status is denied: before that, lbwarden's class passes and IBM's controllers get a warning. A change that one of IBM's controllers follows, or that may only respell a subnet, also warns. The denial says `field is immutable`, so Flux's `force` recreates the Service. Undoing a change that got past this rule takes an exception in the policy.",
    fix: 'restore the value, or recreate the Service',
    check({ resource, context }, report, before) {
      const old = before?.resource;
      if (!old || !isServed(old) || !isServed(resource) || old.ours !== resource.ours) return;
      const exists = old.ingress.length > 0;
      // A file that is not an export has no status, so there the load balancer may exist all the same.
      if (!exists && resource.ours && (!context.offline || old.uid)) return;
      for (const find of EDITS) {
        const edit = find(resource, old);
        if (!edit) continue;
        const { field, why, certain, fix } = edit;
        let message = `Once created, ${why}`;
        if (exists) message = certain ? `This field is immutable: ${why}` : `This change may not work: ${why}`;
        report(field, message, {
          ...(fix && { fix }),
          onlyWarn: !(exists && certain),
          reads: find === familyEdit ? ['spec.ports'] : [],
        });
      }
    },
  },
];
