import type { CloudDriver } from '../../cloud/driver.ts';
import type { Ledger } from '../ledger.ts';
import type { CloudName, Description, Reason } from '../sources/description.ts';
import { surveyOwned } from './owned.ts';
import { surveyProviders } from './provider.ts';
import type { Surveyed, SurveyInput } from './surveyed.ts';

/** Gives the driver of a region, or the reason that there is none. It calls no cloud. */
export type Clouds = (cloud: CloudName, region: string) => CloudDriver | Reason;

export function driverFor(clouds: Clouds, { cloud, region, obstacles }: Description): CloudDriver | Reason {
  if (region) return clouds(cloud, region);
  return { reason: 'InvalidSpec', message: obstacles.join('; ') || 'The spec names no region for its load balancers' };
}

/** Owned load balancers stay where they were made, whatever the spec says now. */
export function anchored(description: Description, { region }: Ledger): Description {
  if (description.asked !== 'own' || region === undefined || region === description.region) return description;
  const obstacle = `Its load balancers are in ${region} and cannot move to another region`;
  return { ...description, region, obstacles: [obstacle, ...description.obstacles] };
}

/** Reads a source's load balancers and plans each. It writes nothing, so the loop and `lbwarden plan` share it. */
export function survey(input: SurveyInput): Promise<Surveyed[]> {
  return input.description.asked === 'own' ? surveyOwned(input) : surveyProviders(input);
}
