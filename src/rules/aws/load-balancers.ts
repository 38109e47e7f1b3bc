import { awsLoadBalancersOf, awsSubnetIds, DEFAULT_IDENTITY, type AwsLoadBalancer } from '../../model/aws-cluster.ts';
import { awsLoadBalancerName } from '../../model/aws-name.ts';
import type { AwsCluster } from '../../model/read.ts';
import { isAwsRegion } from '../../model/hostname.ts';
import { hasOtherManager } from '../../model/switches.ts';
import { keyOf } from '../context-keys.ts';
import { repeats } from '../lists.ts';
import type { Report, Subject } from '../rule.ts';
import { mention, quote } from '../wording.ts';
import { type AwsRule } from './scope.ts';

const NAME = /^[A-Za-z0-9](?:[-A-Za-z0-9]{0,30}[A-Za-z0-9])?$/;
/** AWS allows 50 tags, of which the provider's conventions take three. On an owned cluster the mark takes one more. */
const MAX_ADDITIONAL_TAGS = 47;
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
    if (set)
      report(`${it.field}.${key}`, 'The provider refuses this field when loadBalancerType is disabled', { id: key });
  }
}

export const AWS_LOAD_BALANCER_RULES: AwsRule[] = [
  {
    id: 'aws-type-unsupported',
    severity: 'error',
    summary: 'The load balancer type is `alb` or `elb`.',
    reason:
      'The provider asks for TCP listeners, which neither type has. A named one only warns, as it may exist already and is then used as it is.',
    fix: 'set loadBalancerType: nlb',
    check({ resource }, report) {
      for (const { field, loadBalancerType: type, name } of resource.mode === 'own'
        ? []
        : awsLoadBalancersOf(resource)) {
        if (type !== 'alb' && type !== 'elb') continue;
        report(
          `${field}.loadBalancerType`,
          `Unsupported value "${type}": this type cannot have the TCP listeners that the provider asks for`,
          {
            within: field,
            onlyWarn: name !== undefined,
          },
        );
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
      for (const it of awsLoadBalancersOf(subject.resource)) {
        const name = it.loadBalancerType === 'disabled' ? undefined : nameOf(subject, it);
        const field = `${it.field}.name`;
        if (name?.startsWith('internal-')) {
          const onlyWarn = it.loadBalancerType === 'classic' || !it.name;
          report(field, 'AWS does not allow a load balancer name that starts with "internal-"', {
            within: field,
            onlyWarn,
          });
        } else if (it.name && !NAME.test(it.name)) {
          report(field, `Invalid load balancer name ${quote(it.name)}`, {
            fix: 'use at most 32 letters, digits and inner hyphens',
          });
        }
      }
    },
  },
  {
    id: 'aws-name-taken',
    severity: 'warning',
    when: 'audit',
    kinds: ['AWSCluster'],
    summary: 'Another AWSCluster in the same region has a load balancer of the same name.',
    reason:
      "The provider finds a load balancer by name, so within one account both clusters register their machines in it. A classic one's default name does not include the namespace.",
    fix: 'use another name, unless the two are in different accounts',
    check(subject, report) {
      const { resource, context } = subject;
      for (const it of awsLoadBalancersOf(resource)) {
        const name = it.loadBalancerType === 'disabled' ? undefined : nameOf(subject, it);
        const other = name && context.inventory.otherUserOfName(resource, name);
        if (!other) continue;
        const message = `${mention(other, resource, 'Another cluster')} has a load balancer of the same name`;
        const reads = it.name ? ['spec.region'] : ['spec.region', 'metadata.name'];
        report(`${it.field}.name`, message, { within: it.field, reads, restsOn: [keyOf(other)] });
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
      if (!secondary || hasOtherManager(subject.resource)) return;
      const { field, name, scheme, loadBalancerType } = secondary;
      if (!name && !template)
        report(`${field}.name`, "Required value: the default name is the primary load balancer's");
      if (name && name === nameOf(subject, primary))
        report(`${field}.name`, 'The primary load balancer has the same name');
      if (loadBalancerType !== 'nlb')
        report(`${field}.loadBalancerType`, 'The secondary load balancer must be a network load balancer', {
          fix: 'set loadBalancerType: nlb',
          onlyWarn: template,
        });
      if (scheme !== primary.scheme) return;
      const onlyWarn = template || before !== undefined;
      report(`${field}.scheme`, 'The primary load balancer has the same scheme', {
        fix: 'make one internal and the other internet-facing',
        onlyWarn,
        unsafe: false,
      });
    },
  },
  {
    id: 'aws-subnet-invalid',
    severity: 'error',
    unsafe: true,
    summary: 'A load balancer has two subnets in one zone, or one in a Local or Wavelength Zone.',
    reason:
      'No type of load balancer takes two subnets of one zone. A network load balancer takes no Local or Wavelength Zone, and on a classic one that only warns. Zones are known only for the subnets in `spec.network.subnets`.',
    fix: 'list one subnet for each availability zone',
    check({ resource }, report, before) {
      const stored = new Set(before && awsLoadBalancersOf(before.resource).map(({ subnets }) => subnets.join()));
      for (const { field, subnets, loadBalancerType: type } of awsLoadBalancersOf(resource)) {
        if (subnets.length === 0 || type === 'disabled') continue;
        // The provider fills in zones as it discovers them, and that write has to pass.
        const details = {
          within: field,
          onlyWarn: stored.has(subnets.join()),
          reads: [`${resource.at}.network.subnets`],
        };
        const known = new Map(resource.subnets.map((subnet) => [subnet.id, subnet]));
        const listed = subnets.map((id, index) => ({ at: `${field}.subnets[${index}]`, id, subnet: known.get(id) }));
        for (const { at, id, subnet } of listed) {
          if (!subnet?.edge || type === 'alb') continue;
          const onlyWarn = details.onlyWarn || type !== 'nlb';
          report(at, `Subnet ${quote(id)} is in a Local or Wavelength Zone`, { ...details, onlyWarn });
        }
        for (const { at, subnet } of repeats(listed, (it) => it.subnet?.zone)) {
          report(at, `An earlier subnet is also in zone ${quote(subnet?.zone ?? '')}`, details);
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
      for (const it of awsLoadBalancersOf(resource)) {
        const { field, loadBalancerType: type } = it;
        if (type === 'disabled') checkDisabled(it, report);
        if (type === 'classic' && it.listeners.length > 0) {
          const details = { fix: 'set loadBalancerType: nlb', within: field };
          report(`${field}.additionalListeners`, 'This field is ignored for a classic load balancer', details);
        }
        if (owned && it.hasIngressRules) {
          report(`${field}.ingressRules`, 'lbwarden does not create ingress rules', {
            fix: 'use additionalSecurityGroups',
            within: field,
          });
        }
        if (owned && [it, ...it.listeners].some(({ targetGroupIpType }) => targetGroupIpType === 'ipv6')) {
          report(`${field}.targetGroupIPType`, 'lbwarden creates only IPv4 target groups', { within: field });
        }
      }
      if (owned && resource.ipv6)
        report(`${resource.at}.network.vpc.ipv6`, 'lbwarden creates only IPv4 load balancers', {
          fix: 'have clients reach the API over IPv4',
        });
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
    fix: 'set loadBalancerType: nlb',
    check({ resource }, report) {
      if (resource.mode !== 'own') return;
      const { primary, identityRef } = resource;
      if (primary.loadBalancerType !== 'nlb') {
        report(
          `${primary.field}.loadBalancerType`,
          `Unsupported value ${quote(primary.loadBalancerType)}: lbwarden builds only network load balancers`,
        );
      }
      if (identityRef.kind === DEFAULT_IDENTITY.kind && identityRef.name === DEFAULT_IDENTITY.name) return;
      const details = { fix: 'remove it to use the default controller identity', reads: ['spec.identityRef'] };
      report('spec.identityRef', 'lbwarden uses its own credentials and cannot act as another identity', details);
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
    fix: 'set the id of an existing VPC',
    check({ resource }, report) {
      if (resource.mode !== 'own') return;
      if (!isAwsRegion(resource.region ?? ''))
        report('spec.region', 'lbwarden needs a valid AWS region', { fix: 'use a region such as eu-west-1' });
      if (!resource.vpcId) report('spec.network.vpc.id', 'Required value: lbwarden does not create a VPC');
      for (const it of awsLoadBalancersOf(resource)) {
        if (awsSubnetIds(resource, it).length > 0) continue;
        const reads = ['spec.network.subnets', `${it.field}.scheme`];
        report(
          `${it.field}.subnets`,
          `Required value: spec.network.subnets has no ${it.scheme === 'internal' ? 'private' : 'public'} subnet to use instead`,
          {
            fix: 'list the ids of existing subnets',
            within: it.field,
            reads,
          },
        );
      }
    },
  },
  {
    id: 'aws-tag-invalid',
    severity: 'error',
    unsafe: true,
    summary: 'AWS refuses the `additionalTags` of a load balancer.',
    reason: `There is room for ${MAX_ADDITIONAL_TAGS}, or one fewer on a cluster managed by lbwarden. A key has up to 128 characters and no \`aws:\` prefix, a value up to 256.`,
    fix: 'use only letters, digits, spaces and _.:/=+-@, at most 128 in a key and 256 in a value',
    check({ resource }, report) {
      const tags = hasOtherManager(resource) ? [] : Object.entries(resource.additionalTags);
      const owned = resource.mode === 'own';
      const room = MAX_ADDITIONAL_TAGS - Number(owned);
      if (tags.length > room) {
        // The provider may be using a load balancer that it does not tag.
        const details = { fix: 'remove tags', onlyWarn: !owned };
        report(`${resource.at}.additionalTags`, `Too many tags: a load balancer has room for ${room}`, details);
      }
      for (const [key, value] of tags) {
        const fits = key !== '' && key.length <= MAX_TAG.key && value.length <= MAX_TAG.value;
        const field = `${resource.at}.additionalTags[${key}]`;
        if (key.startsWith('aws:'))
          report(field, 'AWS reserves the tag prefix "aws:"', { id: key, fix: 'use another key' });
        else if (!fits || !TAG_TEXT.test(key + value)) report(field, 'Invalid tag', { id: key });
      }
    },
  },
];
