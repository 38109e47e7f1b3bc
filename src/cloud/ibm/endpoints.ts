import { isVpcRegion } from '../../model/hostname.ts';
import { CloudError } from '../driver.ts';

export interface IbmEndpoints {
  iam: string;
  /** May hold `{region}`. */
  vpc: string;
  resourceManager: string;
}

export function defaultEndpoints(network: 'public' | 'private'): IbmEndpoints {
  const via = network === 'private' ? 'private.' : '';
  return {
    iam: `https://${via}iam.cloud.ibm.com`,
    vpc: `https://{region}.${via}iaas.cloud.ibm.com/v1`,
    resourceManager: `https://${via}resource-controller.cloud.ibm.com`,
  };
}

/** The region comes from a user's object and the token goes to the result, so nothing but one DNS label gets in. */
export function vpcUrl(endpoints: IbmEndpoints, region: string): string {
  if (!isVpcRegion(region)) throw new CloudError('refused', `${JSON.stringify(region)} is not an IBM Cloud VPC region`);
  return endpoints.vpc.replace('{region}', region);
}
