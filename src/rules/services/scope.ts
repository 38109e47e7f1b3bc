// With no class, either of IBM's two controllers may serve a Service, so only what fails on both is denied.
import { annotationField, IBM_SERVICE_PREFIX } from '../../model/names.ts';
import type { Service } from '../../model/read.ts';
import type { RuleDefinition, Subject } from '../rule.ts';

export type ServiceRule = RuleDefinition<Subject<Service>>;

export function optionField(key: string): string {
  return annotationField(IBM_SERVICE_PREFIX + key);
}

export const FEATURES_FIELD = optionField('enable-features');

/** IBM's controllers leave a Service with any class alone. */
export function isServed({ ours, serviceType, loadBalancerClass }: Service): boolean {
  return ours || (serviceType === 'LoadBalancer' && loadBalancerClass === undefined);
}

/** A Service with no class and no IBM annotation may be in any cloud, so it is left alone. */
export function isEvaluated(service: Service): boolean {
  return service.ours || (isServed(service) && Object.keys(service.options.given).length > 0);
}

/** Whether the Service is known to be on VPC. A classic cluster reads some of the same annotations, and has none of the VPC's limits. */
export function showsVpc(service: Service): boolean {
  const { ours, options } = service;
  return (
    ours || (isServed(service) && (options.nlb || Object.keys(options.given).some((key) => key.startsWith('vpc-'))))
  );
}
