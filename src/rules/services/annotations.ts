import { annotationField, IBM_SERVICE_PREFIX, OUR_NAME, OUR_SERVICE_CLASS } from '../../model/names.ts';
import type { Hosted, Service } from '../../model/read.ts';
import { NO_OPTIONS } from '../../model/service-options.ts';
import { cidrFamily } from '../../model/cidr.ts';
import { IBM_NAME_FORM, isIbmName } from '../../model/limits.ts';
import { keyOf } from '../context-keys.ts';
import { isManaged } from '../hypershift/entries.ts';
import type { Report, Subject } from '../rule.ts';
import { didYouMean, mention, quote } from '../wording.ts';
import { exposureKeyMeant } from './misspelt.ts';
import { FEATURES_FIELD, isEvaluated, isServed, optionField, showsVpc, type ServiceRule } from './scope.ts';
import { EXPECTATIONS, FEATURES, KNOWN_KEYS, NOT_HONOURED, OPEN_SOURCE_SELECTOR_KEYS } from './values.ts';

const KEYS = [...EXPECTATIONS.keys()];
const RANGES_FIELD = 'spec.loadBalancerSourceRanges';

function checkNotHonoured({ options, clientIpAffinity, ipFamilies }: Service, report: Report): void {
  const message = 'lbwarden does not support this annotation';
  for (const key of NOT_HONOURED) if (options.given[key]) report(optionField(key), message, { id: key });
  for (const feature of ['private-path', 'ipvs']) {
    if (options.features.includes(feature)) report(FEATURES_FIELD, `lbwarden does not support the feature ${feature}`);
  }
  if (clientIpAffinity) report('spec.sessionAffinity', 'The load balancer does not keep a client on one node');
  if (ipFamilies.includes('IPv6'))
    report('spec.ipFamilies', 'The load balancer supports only IPv4', { fix: 'use IPv4' });
}

/** Settings that the agent supports, but that another setting of this Service overrides. */
function checkOverridden({ options, sourceRanges, local }: Service, report: Report): void {
  if (sourceRanges.length > 0 && options.securityGroups.length > 0) {
    report(RANGES_FIELD, 'Source ranges are not enforced when vpc-security-group is set', {
      fix: "put the ranges in that group's rules",
    });
  }
  if (local && options.given['vpc-member-quota'] && options.memberQuota > 0) {
    report(optionField('vpc-member-quota'), 'This annotation is ignored with externalTrafficPolicy: Local', {
      reads: ['spec.externalTrafficPolicy'],
    });
  }
}

function checkHealthIgnored({ options: { given, health } }: Service, report: Report): void {
  const reads = [optionField('vpc-health-check-protocol')];
  if (given['vpc-health-check-port'] && !health.protocol) {
    report(optionField('vpc-health-check-port'), 'This annotation is ignored without a health check protocol', {
      fix: 'set vpc-health-check-protocol',
      reads,
    });
  }
  if (given['vpc-health-check-path'] && !health.protocol?.startsWith('http')) {
    report(optionField('vpc-health-check-path'), 'This annotation is ignored by a tcp health check', {
      fix: 'set vpc-health-check-protocol to http or https',
      reads,
    });
  }
}

export const ANNOTATION_RULES: ServiceRule[] = [
  {
    id: 'service-annotation-unknown',
    severity: 'warning',
    summary: 'An IBM annotation has a key or feature that no controller knows.',
    reason:
      "Controllers ignore it without an error. With IBM's controllers, a misspelt `ip-type` makes the load balancer public.",
    fix: 'check the spelling',
    check({ resource }, report) {
      if (!isServed(resource)) return;
      for (const key in resource.annotations) {
        if (KNOWN_KEYS.has(key) || !/ibm-load/i.test(key) || (resource.ours && exposureKeyMeant(key))) continue;
        const option = key.replace(/^.{0,60}provider-/, '');
        const fix = EXPECTATIONS.has(option)
          ? `use the prefix ${IBM_SERVICE_PREFIX}`
          : didYouMean(option, KEYS, 'remove it');
        report(annotationField(key), 'Unknown annotation', { fix, id: key });
      }
      for (const feature of resource.options.features) {
        if (FEATURES.includes(feature)) continue;
        report(FEATURES_FIELD, `Unknown feature ${quote(feature)}`, {
          fix: didYouMean(feature, FEATURES, 'remove it'),
        });
      }
    },
  },
  {
    id: 'service-annotation-invalid',
    kinds: ['Service', 'HostedCluster', 'HostedControlPlane'],
    severity: 'error',
    unsafe: true,
    summary: 'An IBM annotation has a value that cannot be used.',
    reason:
      "With no class it only warns, as IBM's open-source controller ignores or misreads the value and carries on: it takes `Public` for private.",
    fix: 'use a valid value',
    check({ resource, context }: Subject<Service | Hosted>, report) {
      const { options } = resource;
      if (options === NO_OPTIONS) return;
      if (resource.type === 'service' ? !isServed(resource) : !isManaged(resource, context.inventory)) return;
      const ours = resource.type === 'hosted' || resource.ours;
      for (const [key, value = ''] of Object.entries(options.given)) {
        const expected = EXPECTATIONS.get(key);
        if (!expected || expected.holds(value, options)) continue;
        const details = { fix: `use ${expected.wanted}`, within: key, onlyWarn: !ours || NOT_HONOURED.has(key) };
        report(optionField(key), `Invalid value ${quote(value)}`, details);
      }
    },
  },
  {
    id: 'service-name-invalid',
    severity: 'error',
    unsafe: true,
    summary: '`vpc-lb-name` is not a valid load balancer name.',
    reason:
      "The cloud refuses it. With lbwarden's class it may not start with `kube-` either, as IBM deletes such load balancers along with a managed cluster.",
    fix: IBM_NAME_FORM,
    check({ resource }, report) {
      const { name } = resource.options;
      if (name === undefined || !isServed(resource)) return;
      if (!isIbmName(name)) report(optionField('vpc-lb-name'), `Invalid name ${quote(name)}`);
      else if (resource.ours && name.startsWith('kube-')) {
        report(optionField('vpc-lb-name'), 'IBM may delete a load balancer whose name starts with "kube-"', {
          fix: 'use another prefix',
        });
      }
    },
  },
  {
    id: 'service-name-taken',
    severity: 'warning',
    when: 'audit',
    summary: 'Two Services have the same `vpc-lb-name`.',
    reason:
      "IBM's controllers adopt a load balancer by name, remove the other Service's listeners, and delete it with either Service. lbwarden builds it only for the first.",
    fix: 'choose another name, unless the accounts or regions differ',
    check({ resource, context }, report) {
      const { name } = resource.options;
      const other = name && isServed(resource) && context.inventory.otherUserOfName(resource, name);
      if (!other || other.type !== 'service' || !isServed(other)) return;
      const message = `${mention(other, resource, 'Another Service')} uses the same name`;
      report(optionField('vpc-lb-name'), message, { restsOn: [keyOf(other)] });
    },
  },
  {
    id: 'service-setting-ignored',
    severity: 'warning',
    summary: 'A setting of the Service never reaches the load balancer.',
    reason:
      "IBM's controllers pass on neither source ranges nor `loadBalancerIP`, and the open-source one takes only some node selector keys. lbwarden's agent has no port ranges, private DNS, private path or IPv6.",
    fix: 'remove it',
    check({ resource }, report) {
      if (!isEvaluated(resource) || !showsVpc(resource)) return;
      checkHealthIgnored(resource, report);
      if (resource.loadBalancerIp)
        report('spec.loadBalancerIP', 'This field is ignored, as a VPC load balancer chooses its own addresses');
      if (resource.ours) {
        checkNotHonoured(resource, report);
        checkOverridden(resource, report);
        return;
      }
      if (resource.sourceRanges.length > 0) {
        report(RANGES_FIELD, "IBM's controllers do not enforce source ranges", {
          fix: 'restrict clients in a security group',
        });
      }
      const key = resource.options.nodeSelector?.key;
      if (key === undefined || OPEN_SOURCE_SELECTOR_KEYS.has(key)) return;
      const fix = 'use a label such as topology.kubernetes.io/zone';
      report(optionField('vpc-node-selector'), "IBM's open-source controller ignores a selector on this label", {
        fix,
        id: key,
      });
    },
  },
  {
    id: 'service-source-range-invalid',
    severity: 'error',
    unsafe: true,
    summary: "A Service of lbwarden's class has a source range that is not an IPv4 CIDR block.",
    reason: 'The security group cannot hold it. An IPv6 block only warns, as the load balancer has no IPv6 clients.',
    fix: 'use an IPv4 CIDR block, such as 192.0.2.0/24',
    check({ resource }, report) {
      if (!resource.ours) return;
      resource.sourceRanges.forEach((range, index) => {
        const family = cidrFamily(range);
        if (family === 4 || range.includes('${')) return;
        report(
          `${RANGES_FIELD}[${index}]`,
          `Source range ${quote(range)} is not an IPv4 CIDR block, so it admits no client`,
          { onlyWarn: family === 6 },
        );
      });
    },
  },
  {
    id: 'service-class-unknown',
    severity: 'warning',
    summary: '`loadBalancerClass` resembles `lbwarden.dev/ibm-vpc`, but is not that class.',
    reason: 'No controller serves the Service, and the class cannot be changed afterwards.',
    fix: `use ${OUR_SERVICE_CLASS}`,
    check({ resource: { loadBalancerClass: name } }, report) {
      if (name === OUR_SERVICE_CLASS || !name?.toLowerCase().includes(OUR_NAME)) return;
      report('spec.loadBalancerClass', `No controller serves the class ${quote(name)}`);
    },
  },
];
