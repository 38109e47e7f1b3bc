import { awsSubnetIds, DEFAULT_IDENTITY, type AwsLoadBalancer } from '../../model/aws-cluster.ts';
import { awsLoadBalancerName } from '../../model/aws-name.ts';
import type { AwsCluster } from '../../model/read.ts';
import { isAwsRegion } from '../../model/hostname.ts';
import { repeats } from '../lists.ts';
import type { Report, Subject } from '../rule.ts';
import { quote } from '../wording.ts';
import { isJudged, loadBalancersOf, networkLoadBalancersOf, type AwsRule } from './scope.ts';

const NAME = /^[A-Za-z0-9](?:[-A-Za-z0-9]{0,30}[A-Za-z0-9])?$/;
/** AWS allows 50, of which the provider's conventions take three and our mark one. */
const MAX_ADDITIONAL_TAGS = 46;
const TAG_TEXT = /^[\p{L}\p{N}\p{Zs}_.:/=+\-@]*$/u;
const MAX_TAG = { key: 128, value: 256 };

/** Undefined while the Cluster, whose name it is made from, is unknown. */
function nameOf({ resource, context }: Subject<AwsCluster>, loadBalancer: AwsLoadBalancer): string | undefined {
  const cluster = resource.template ? undefined : context.inventory.clusterOf(resource);
  return loadBalancer.name ?? (cluster && awsLoadBalancerName(loadBalancer, resource.namespace, cluster.name));
}

function checkDisabled(it: AwsLoadBalancer, report: Report): void {
  const settings = {
    name: it.name,
    subnets: it.subnets.length,
    additionalListeners: it.listeners.length,
    healthCheckProtocol: it.healthCheckProtocol,
    additionalSecurityGroups: it.securityGroups.length,
    ingressRules: it.hasIngressRules,
    targetGroupIPType: it.targetGroupIpType,
    crossZoneLoadBalancing: it.crossZone,
    preserveClientIP: it.preserveClientIp,
    disableHostsRewrite: it.disableHostsRewrite,
  };
  for (const [key, set] of Object.entries(settings)) {
    if (set) report(`${it.field}.${key}`, 'the provider refuses it with type disabled', { id: key });
  }
}

export const AWS_LOAD_BALANCER_RULES: AwsRule[] = [
  {
    id: 'aws-type-unsupported',
    severity: 'error',
    summary: 'The load balancer type is `alb` or `elb`.',
    reason:
      'The provider asks for TCP listeners, which neither type has. A named one only warns, as it may exist already and is then used as it is.',
    fix: 'use nlb',
    check({ resource }, report) {
      for (const { field, loadBalancerType: type, name } of resource.mode === 'own' ? [] : loadBalancersOf(resource)) {
        if (type !== 'alb' && type !== 'elb') continue;
        report(`${field}.loadBalancerType`, `${type} has no TCP listeners`, {
          within: field,
          onlyWarn: name !== undefined,
        });
      }
    },
  },
  {
    id: 'aws-name-invalid',
    severity: 'error',
    unsafe: true,
    summary: "AWS refuses a load balancer's name.",
    reason:
      'A name has up to 32 letters, digits and inner hyphens and may not start with `internal-`. It cannot be changed later. The default name starts with the namespace.',
    fix: 'use another name',
    check(subject, report) {
      for (const it of loadBalancersOf(subject.resource)) {
        const name = it.loadBalancerType === 'disabled' ? undefined : nameOf(subject, it);
        const field = `${it.field}.name`;
        if (name?.startsWith('internal-')) {
          const onlyWarn = it.loadBalancerType === 'classic' || !it.name;
          report(field, 'AWS reserves the prefix "internal-"', { within: field, onlyWarn });
        } else if (it.name && !NAME.test(it.name)) {
          report(field, `${quote(it.name)} is invalid`, { fix: 'use up to 32 letters, digits and inner hyphens' });
        }
      }
    },
  },
  {
    id: 'aws-secondary-invalid',
    severity: 'error',
    unsafe: true,
    summary: "The secondary load balancer has no name of its own, is not `nlb`, or has the primary's scheme.",
    reason:
      'Both blocks then mean one load balancer, or the provider refuses or crashes on it. Its own webhook checks this only on create.',
    fix: 'give it a name of its own',
    check(subject, report, before) {
      const { primary, secondary, template } = subject.resource;
      if (!secondary || !isJudged(subject.resource)) return;
      const { field, name, scheme, loadBalancerType } = secondary;
      if (!name && !template) report(`${field}.name`, "defaults to the primary's name");
      if (name && name === nameOf(subject, primary)) report(`${field}.name`, "is the primary's name");
      if (loadBalancerType !== 'nlb')
        report(`${field}.loadBalancerType`, 'must be nlb', { fix: 'set it', onlyWarn: template });
      if (scheme !== primary.scheme) return;
      const onlyWarn = template || before !== undefined;
      report(`${field}.scheme`, "is the primary's scheme", { fix: 'make one internal', onlyWarn, unsafe: false });
    },
  },
  {
    id: 'aws-subnet-invalid',
    severity: 'error',
    unsafe: true,
    summary: 'A network load balancer has two subnets in one zone, or one in a Local or Wavelength Zone.',
    reason: 'AWS refuses both. Zones are known only for the subnets in `spec.network.subnets`.',
    fix: 'list one subnet for each availability zone',
    check({ resource }, report, before) {
      const stored = new Set(before && loadBalancersOf(before.resource).map(({ subnets }) => subnets.join()));
      for (const { field, subnets } of networkLoadBalancersOf(resource)) {
        if (subnets.length === 0) continue;
        // The provider fills in zones as it discovers them, and that write has to pass.
        const details = {
          within: field,
          onlyWarn: stored.has(subnets.join()),
          reads: [`${resource.at}.network.subnets`],
        };
        const known = new Map(resource.subnets.map((subnet) => [subnet.id, subnet]));
        const listed = subnets.map((id, index) => ({ at: `${field}.subnets[${index}]`, id, subnet: known.get(id) }));
        for (const { at, id, subnet } of listed) {
          if (subnet?.edge) report(at, `${quote(id)} is not in an availability zone`, details);
        }
        for (const { at, subnet } of repeats(listed, (it) => it.subnet?.zone)) {
          report(at, `is the second subnet in ${quote(subnet?.zone ?? '')}`, details);
        }
      }
    },
  },
  {
    id: 'aws-setting-ignored',
    severity: 'warning',
    summary: 'A load balancer setting has no effect.',
    reason:
      "A `classic` load balancer, the default, gets no additional listeners, and a `disabled` one takes no settings. lbwarden's agent makes no ingress rules and serves only IPv4.",
    fix: 'remove it',
    check({ resource }, report) {
      const owned = resource.mode === 'own';
      for (const it of loadBalancersOf(resource)) {
        const { field, loadBalancerType: type } = it;
        if (type === 'disabled') checkDisabled(it, report);
        if (type === 'classic' && it.listeners.length > 0) {
          const details = { fix: 'set loadBalancerType: nlb', within: field };
          report(`${field}.additionalListeners`, 'a classic load balancer ignores it', details);
        }
        if (owned && it.hasIngressRules) {
          report(`${field}.ingressRules`, 'lbwarden ignores it', {
            fix: 'use additionalSecurityGroups',
            within: field,
          });
        }
        if (owned && [it, ...it.listeners].some(({ targetGroupIpType }) => targetGroupIpType === 'ipv6')) {
          report(`${field}.targetGroupIPType`, 'lbwarden makes only IPv4 target groups', { within: field });
        }
      }
      if (owned && resource.ipv6)
        report(`${resource.at}.network.vpc.ipv6`, 'lbwarden serves only IPv4', { fix: 'use IPv4' });
    },
  },
  {
    id: 'aws-owned-unsupported',
    severity: 'error',
    kinds: ['AWSCluster'],
    unsafe: true,
    summary: 'An AWSCluster managed by lbwarden is not `nlb`, or names another identity.',
    reason:
      'The agent builds only network load balancers, and only with its own credentials. Under another identity they would land in the wrong account.',
    fix: 'use nlb',
    check({ resource }, report) {
      if (resource.mode !== 'own') return;
      const { primary, identityRef } = resource;
      if (primary.loadBalancerType !== 'nlb') {
        report(
          `${primary.field}.loadBalancerType`,
          `lbwarden builds no ${quote(primary.loadBalancerType)} load balancer`,
        );
      }
      if (identityRef.kind === DEFAULT_IDENTITY.kind && identityRef.name === DEFAULT_IDENTITY.name) return;
      const details = { fix: 'use the default controller identity', reads: ['spec.identityRef'] };
      report('spec.identityRef', 'lbwarden has only its own credentials', details);
    },
  },
  {
    id: 'aws-owned-incomplete',
    severity: 'error',
    kinds: ['AWSCluster'],
    unsafe: true,
    summary: 'An AWSCluster managed by lbwarden lacks a region, a VPC id or subnets.',
    reason:
      "The network is the user's. With no list of its own, a load balancer takes the cluster's public subnets, or its private ones if it is internal.",
    fix: 'name the existing one',
    check({ resource }, report) {
      if (resource.mode !== 'own') return;
      if (!isAwsRegion(resource.region ?? ''))
        report('spec.region', 'lbwarden needs a region', { fix: 'name one, such as eu-west-1' });
      if (!resource.vpcId) report('spec.network.vpc.id', 'lbwarden builds no VPC');
      for (const it of loadBalancersOf(resource)) {
        if (awsSubnetIds(resource, it).length > 0) continue;
        const reads = ['spec.network.subnets', `${it.field}.scheme`];
        report(`${it.field}.subnets`, 'no subnet suits its scheme', {
          fix: 'list subnet ids',
          within: it.field,
          reads,
        });
      }
    },
  },
  {
    id: 'aws-tag-invalid',
    severity: 'error',
    kinds: ['AWSCluster'],
    unsafe: true,
    summary: 'AWS refuses the `additionalTags` of an AWSCluster managed by lbwarden.',
    reason: `There is room for ${MAX_ADDITIONAL_TAGS}. A key has up to 128 characters and no \`aws:\` prefix, a value up to 256.`,
    fix: 'use letters, digits, spaces and _.:/=+-@',
    check({ resource }, report) {
      const tags = resource.mode === 'own' ? Object.entries(resource.additionalTags) : [];
      if (tags.length > MAX_ADDITIONAL_TAGS) {
        report('spec.additionalTags', `there is room for ${MAX_ADDITIONAL_TAGS}`, { fix: 'use fewer' });
      }
      for (const [key, value] of tags) {
        const fits = key !== '' && key.length <= MAX_TAG.key && value.length <= MAX_TAG.value;
        if (fits && !key.startsWith('aws:') && TAG_TEXT.test(key + value)) continue;
        report(`spec.additionalTags[${key}]`, 'AWS refuses this tag', { id: key });
      }
    },
  },
];
