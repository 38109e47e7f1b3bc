import { annotationField, IBM_SERVICE_PREFIX, OUR_NAME, OUR_SERVICE_CLASS } from '../../model/names.ts';
import type { Service } from '../../model/read.ts';
import { cidrFamily } from '../../model/cidr.ts';
import { IBM_NAME_FORM, isIbmName } from '../../model/limits.ts';
import type { Report } from '../rule.ts';
import { didYouMean, quote } from '../wording.ts';
import { FEATURES_FIELD, isJudged, isServed, optionField, showsVpc, type ServiceRule } from './scope.ts';
import { EXPECTATIONS, FEATURES, NOT_HONOURED, OPEN_SOURCE_SELECTOR_KEYS } from './values.ts';

const KEYS = [...EXPECTATIONS.keys()];
const RANGES_FIELD = 'spec.loadBalancerSourceRanges';

function checkNotHonoured({ options, clientIpAffinity, ipFamilies }: Service, report: Report): void {
  const message = 'lbwarden does not honour it';
  for (const key of NOT_HONOURED) if (options.given[key]) report(optionField(key), message, { id: key });
  for (const feature of ['private-path', 'ipvs']) {
    if (options.features.includes(feature)) report(FEATURES_FIELD, `lbwarden does not honour ${feature}`);
  }
  if (clientIpAffinity) report('spec.sessionAffinity', 'the load balancer does not keep a client on one node');
  if (ipFamilies.includes('IPv6')) report('spec.ipFamilies', 'the load balancer serves only IPv4', { fix: 'use IPv4' });
}

/** Settings that our agent honours, but not beside another that this Service has. */
function checkOverridden({ options, sourceRanges, local }: Service, report: Report): void {
  if (sourceRanges.length > 0 && options.securityGroups.length > 0) {
    report(RANGES_FIELD, 'with vpc-security-group, that group alone decides', { fix: 'put the ranges in its rules' });
  }
  if (local && options.given['vpc-member-quota'] && options.memberQuota > 0) {
    report(optionField('vpc-member-quota'), 'under the Local policy every node is a member', {
      reads: ['spec.externalTrafficPolicy'],
    });
  }
}

function checkHealthIgnored({ options: { given, health } }: Service, report: Report): void {
  const reads = [optionField('vpc-health-check-protocol')];
  const details = { fix: 'set vpc-health-check-protocol', reads };
  if (given['vpc-health-check-port'] && !health.protocol) {
    report(optionField('vpc-health-check-port'), 'counts only with a protocol', details);
  }
  if (given['vpc-health-check-path'] && !health.protocol?.startsWith('http')) {
    report(optionField('vpc-health-check-path'), 'counts only with http or https', details);
  }
}

export const ANNOTATION_RULES: ServiceRule[] = [
  {
    id: 'service-annotation-unknown',
    severity: 'warning',
    summary: 'An IBM annotation has a key or feature that no controller knows.',
    reason: 'It is ignored in silence. A misspelt `ip-type` makes the load balancer public.',
    fix: 'check the spelling',
    check({ resource }, report) {
      if (!isServed(resource)) return;
      for (const key in resource.annotations) {
        const option = key.replace(/^.{0,60}provider-/, '');
        if (!key.includes('ibm-load') || (key === IBM_SERVICE_PREFIX + option && EXPECTATIONS.has(option))) continue;
        const fix = EXPECTATIONS.has(option)
          ? `start it with ${IBM_SERVICE_PREFIX}`
          : didYouMean(option, KEYS, 'remove it');
        report(annotationField(key), 'is unknown', { fix, id: key });
      }
      for (const feature of resource.options.features) {
        if (FEATURES.includes(feature)) continue;
        report(FEATURES_FIELD, `${quote(feature)} is unknown`, { fix: didYouMean(feature, FEATURES, 'remove it') });
      }
    },
  },
  {
    id: 'service-annotation-invalid',
    severity: 'error',
    unsafe: true,
    summary: 'An IBM annotation has a value that cannot be used.',
    reason:
      "With no class it only warns, as IBM's open-source controller ignores or misreads the value and carries on: it takes `Public` for private.",
    fix: 'use a valid value',
    check({ resource }, report) {
      if (!isServed(resource)) return;
      const { options, ours } = resource;
      for (const [key, value = ''] of Object.entries(options.given)) {
        const expected = EXPECTATIONS.get(key);
        if (!expected || expected.holds(value, options)) continue;
        const details = { fix: `use ${expected.wanted}`, within: key, onlyWarn: !ours || NOT_HONOURED.has(key) };
        report(optionField(key), `${quote(value)} is invalid`, details);
      }
    },
  },
  {
    id: 'service-name-invalid',
    severity: 'error',
    unsafe: true,
    summary: '`vpc-lb-name` is not a valid load balancer name.',
    reason:
      'The cloud refuses it. With our class it may not start with `kube-` either, as IBM deletes such load balancers along with a managed cluster.',
    fix: IBM_NAME_FORM,
    check({ resource }, report) {
      const { name } = resource.options;
      if (name === undefined || !isServed(resource)) return;
      if (!isIbmName(name)) report(optionField('vpc-lb-name'), `${quote(name)} is invalid`);
      else if (resource.ours && name.startsWith('kube-')) {
        report(optionField('vpc-lb-name'), 'IBM may delete a load balancer named kube-*', {
          fix: 'use another prefix',
        });
      }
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
      if (!isJudged(resource) || !showsVpc(resource)) return;
      checkHealthIgnored(resource, report);
      if (resource.loadBalancerIp) report('spec.loadBalancerIP', 'a VPC load balancer picks its own addresses');
      if (resource.ours) {
        checkNotHonoured(resource, report);
        checkOverridden(resource, report);
        return;
      }
      if (resource.sourceRanges.length > 0) {
        report(RANGES_FIELD, "IBM's controllers do not enforce it", { fix: 'filter in a security group' });
      }
      const key = resource.options.nodeSelector?.key;
      if (key === undefined || OPEN_SOURCE_SELECTOR_KEYS.has(key)) return;
      const fix = 'use a well-known node label';
      report(optionField('vpc-node-selector'), "IBM's open-source controller ignores this key", { fix, id: key });
    },
  },
  {
    id: 'service-source-range-invalid',
    severity: 'error',
    unsafe: true,
    summary: 'A Service of our class has a source range that is no IPv4 CIDR block.',
    reason: 'The security group cannot hold it. An IPv6 block only warns, as the load balancer has no IPv6 clients.',
    fix: 'use an IPv4 CIDR block',
    check({ resource }, report) {
      if (!resource.ours) return;
      resource.sourceRanges.forEach((range, index) => {
        const family = cidrFamily(range);
        if (family === 4 || range.includes('${')) return;
        report(`${RANGES_FIELD}[${index}]`, `${quote(range)} admits nobody`, { onlyWarn: family === 6 });
      });
    },
  },
  {
    id: 'service-class-unknown',
    severity: 'warning',
    summary: '`loadBalancerClass` looks like ours, but is not.',
    reason: 'No controller serves the Service, and the class cannot be changed afterwards.',
    fix: `use ${OUR_SERVICE_CLASS}`,
    check({ resource: { loadBalancerClass: name } }, report) {
      if (name === OUR_SERVICE_CLASS || !name?.toLowerCase().includes(OUR_NAME)) return;
      report('spec.loadBalancerClass', `nothing serves ${quote(name)}`);
    },
  },
];
