// Opens each region's driver when a source first needs it.
import { CloudError, type CallObserver, type CloudDriver } from '../cloud/driver.ts';
import { IbmApi } from '../cloud/ibm/api.ts';
import { readCredentials } from '../cloud/ibm/credentials.ts';
import { createIbmDriver } from '../cloud/ibm/driver.ts';
import { defaultEndpoints, type IbmEndpoints } from '../cloud/ibm/endpoints.ts';
import { createTransport } from '../cloud/ibm/transport.ts';
import { Limiter } from '../cloud/limiter.ts';
import type { CloudName } from '../desired/load-balancer.ts';
import type { DesiredState } from '../desired/state.ts';
import type { Reason } from '../model/sync.ts';
import { systemClock } from '../runtime/clock.ts';

/** Gives the driver of a region, or the reason that there is none. It calls no cloud. */
export type Clouds = (cloud: CloudName, region: string) => CloudDriver | Reason;

export function driverFor(clouds: Clouds, { cloud, region, errors }: DesiredState): CloudDriver | Reason {
  if (region) return clouds(cloud, region);
  return { reason: 'InvalidSpec', message: errors.join('; ') || 'The spec names no region for its load balancers' };
}

export interface CloudSettings {
  ibmNetwork: 'public' | 'private';
  ibmOverrides: Partial<IbmEndpoints>;
  aws: boolean;
  /** The limit for each cloud, over all its regions. */
  readsPerSecond?: number;
}

/** A person waits for a command, which runs once. The burst covers one source in a region of 10,000 load balancers. */
const COMMAND_READS_PER_SECOND = 100;

function limiterFor({ readsPerSecond = COMMAND_READS_PER_SECOND }: CloudSettings, signal?: AbortSignal): Limiter {
  return new Limiter(systemClock, readsPerSecond, signal);
}

type Opener = ((region: string) => CloudDriver) | Reason;

export const NO_CREDENTIALS: Reason = {
  reason: 'NoCredentials',
  message: 'The agent has no IBM Cloud credentials, so it calls no cloud; give it an API key or a trusted profile',
};
const AWS_OFF: Reason = {
  reason: 'AwsDisabled',
  message: "The agent does not call AWS; set agent.aws.enabled in the chart's values",
};

export function hasIbmCredentials(): boolean {
  return readCredentials() !== undefined;
}

/** Gives each region's API, all with one token and one limit. Undefined without credentials. It calls no cloud. */
export function connectIbm(
  settings: CloudSettings,
  observe: CallObserver,
  signal?: AbortSignal,
): { apiOf: (region: string) => IbmApi; limiter: Limiter } | undefined {
  const { ibmNetwork, ibmOverrides } = settings;
  const credentials = readCredentials();
  if (!credentials) return undefined;
  const defaults = defaultEndpoints(ibmNetwork);
  // The provider's file usually names public IAM, which a cluster on private endpoints cannot reach.
  const fromFile = ibmNetwork === 'public' ? credentials.authUrl : undefined;
  const endpoints = {
    iam: ibmOverrides.iam ?? fromFile ?? defaults.iam,
    vpc: ibmOverrides.vpc ?? defaults.vpc,
    resourceManager: ibmOverrides.resourceManager ?? defaults.resourceManager,
  };
  const transport = createTransport(endpoints.iam, signal);
  return {
    apiOf: (region) => new IbmApi(transport, endpoints, region, observe),
    limiter: limiterFor(settings, signal),
  };
}

function ibmOpener(settings: CloudSettings, observe: CallObserver, signal?: AbortSignal): Opener {
  const ibm = connectIbm(settings, observe, signal);
  return ibm ? (region) => createIbmDriver(ibm.apiOf(region), systemClock, ibm.limiter) : NO_CREDENTIALS;
}

async function awsOpener(settings: CloudSettings, observe: CallObserver, signal?: AbortSignal): Promise<Opener> {
  if (!settings.aws) return AWS_OFF;
  const { createAwsDriver } = await import('../cloud/aws/driver.ts');
  const limiter = limiterFor(settings, signal);
  return (region) => createAwsDriver({ region, observe, signal, limiter });
}

export async function openClouds(
  settings: CloudSettings,
  observer: (cloud: CloudName) => CallObserver,
  leading?: AbortSignal,
): Promise<Clouds> {
  const openers = {
    ibm: ibmOpener(settings, observer('ibm'), leading),
    aws: await awsOpener(settings, observer('aws'), leading),
  };
  const drivers = new Map<string, CloudDriver>();
  return (cloud, region) => {
    const open = openers[cloud];
    if (typeof open !== 'function') return open;
    try {
      const driver = drivers.get(`${cloud}/${region}`) ?? open(region);
      drivers.set(`${cloud}/${region}`, driver);
      return driver;
    } catch (error) {
      if (!(error instanceof CloudError)) throw error;
      return { reason: 'InvalidSpec', message: error.message };
    }
  };
}
