import { RULES } from '../catalogue.ts';
import { applyPolicy } from '../evaluate.ts';
import type { Finding } from '../finding.ts';
import type { Policy } from '../policy.ts';
import type { RuleFault } from '../rule.ts';
import type { CloudSubject } from './observed.ts';

const CLOUD_RULES = RULES.filter(({ when }) => when === 'cloud');

/** The findings of the cloud rules on one source, under the policy's modes, overrides and exceptions. */
export function evaluateCloud(subject: CloudSubject, policy: Policy): Finding[] {
  const faults: RuleFault[] = [];
  for (const rule of CLOUD_RULES) {
    rule.check?.(
      subject,
      (field, message, details) => faults.push({ rule, fault: { field, message, ...details } }),
      undefined,
    );
  }
  return applyPolicy(faults, subject.resource, subject.context, policy);
}
