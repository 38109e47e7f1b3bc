import type { Service } from '../../model/read.ts';
import { isIbmName } from '../../model/limits.ts';
import type { Report } from '../rule.ts';
import { FEATURES_FIELD, isServed, optionField, showsVpc, type ServiceRule } from './scope.ts';

const IP_TYPES = ['public', 'private'];

function hasValidIpType({ options }: Service): boolean {
  return IP_TYPES.includes(options.given['ip-type'] ?? 'public');
}

/** No load balancer was ever made under a name that is refused, so mending it changes nothing. */
function hadUsableName({ options: { name }, ours }: Service): boolean {
  return name === undefined || (isIbmName(name) && !(ours && name.startsWith('kube-')));
}

function checkVisibility(now: Service, old: Service, report: Report): void {
  if (now.options.public === old.options.public || (old.ours && !hasValidIpType(old))) return;
  const certain = (showsVpc(old) || showsVpc(now)) && hasValidIpType(old) && hasValidIpType(now);
  const message = `a VPC load balancer stays ${old.options.public ? 'public' : 'private'}`;
  report(optionField('ip-type'), message, { onlyWarn: !certain });
}

function checkPlacement(now: Service, old: Service, report: Report): void {
  const [is, was] = [now.options, old.options];
  const network = is.nlb && was.nlb;
  // Our agent moves an application load balancer, and never builds a network one on several subnets.
  if (now.ours && (!network || was.subnets.length > 1)) return;
  const message = network ? 'an NLB cannot move' : "IBM's open-source controller cannot move it";
  const fix = network ? 'create a new Service' : 'outside IKS and ROKS, create a new Service';
  if (is.subnets.toSorted().join() !== was.subnets.toSorted().join()) {
    // Naming the subnet that it already stands in moves nothing.
    report(optionField('vpc-subnets'), message, { fix, onlyWarn: !network || was.subnets.length === 0 });
  } else if (is.zone !== was.zone && is.subnets.length === 0 && showsVpc(old)) {
    report(optionField('zone'), message, { fix, onlyWarn: !now.ours || was.zone === undefined });
  }
}

export const SERVICE_EDIT_RULES: ServiceRule[] = [
  {
    id: 'service-annotation-immutable',
    severity: 'error',
    when: 'update',
    summary: 'An update changes what is fixed when the load balancer is made.',
    reason:
      "Public or private, application or network, the name, and an NLB's subnet are for life. With our class they may still change while the agent has been unable to make it. With no class, a change that one of IBM's controllers follows only warns. Undoing a change that got past this rule takes an exception in the policy.",
    fix: 'create a new Service',
    check({ resource }, report, before) {
      const old = before?.resource;
      if (!old || !isServed(old) || !isServed(resource) || old.ours !== resource.ours) return;
      // A misspelt subnet or a name that is taken has to be mendable.
      if (old.unbuilt) return;
      const [is, was] = [resource.options, old.options];
      checkVisibility(resource, old, report);
      if (is.nlb !== was.nlb) {
        // With UDP there never was an application load balancer, and nlb is the very fix that we ask for.
        const mended = is.nlb && old.ports.some(({ protocol }) => protocol === 'UDP');
        const details = { onlyWarn: !resource.ours, reads: ['spec.ports'] };
        if (!mended) report(FEATURES_FIELD, `it stays an ${was.nlb ? 'NLB' : 'ALB'}`, details);
      }
      if (is.name !== was.name && hadUsableName(old)) {
        const message = resource.ours ? 'is fixed at creation' : 'the old load balancer is left behind';
        const fix = resource.ours ? 'create a new Service' : 'delete it in the cloud';
        report(optionField('vpc-lb-name'), message, { fix, onlyWarn: !resource.ours });
      }
      checkPlacement(resource, old, report);
    },
  },
];
