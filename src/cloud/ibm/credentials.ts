import { ContainerAuthenticator, IamAuthenticator, readExternalSources } from 'ibm-cloud-sdk-core';

/** The prefix of the Cluster API provider's credentials file, which therefore serves as it is. */
const SETTINGS_PREFIX = 'ibmcloud';

/** IAM answers within a second or two; the SDK would wait for ever. */
const TOKEN_TIMEOUT_MS = 30_000;

export interface IbmCredentials {
  authType?: string;
  apikey?: string;
  authUrl?: string;
  iamProfileId?: string;
  iamProfileName?: string;
  crTokenFilename?: string;
}

/** Reads `IBMCLOUD_*` from the credentials file or the environment. Undefined when they hold no key and no profile. */
export function readCredentials(): IbmCredentials | undefined {
  const found = readExternalSources(SETTINGS_PREFIX) as IbmCredentials;
  return [found.apikey, found.iamProfileId, found.iamProfileName].some((value) => value?.trim()) ? found : undefined;
}

/** Only these two kinds: others that the SDK knows would dial the instance metadata service. */
export function createAuthenticator(
  credentials: IbmCredentials,
  iamUrl: string,
): IamAuthenticator | ContainerAuthenticator {
  const { authType, iamProfileId, iamProfileName, crTokenFilename } = credentials;
  const common = { url: iamUrl, timeout: TOKEN_TIMEOUT_MS, maxRedirects: 0 };
  // `echo key | base64` leaves a newline in many a Secret.
  const apikey = credentials.apikey?.trim();
  return apikey && authType?.toLowerCase() !== 'container'
    ? new IamAuthenticator({ ...common, apikey })
    : new ContainerAuthenticator({ ...common, iamProfileId, iamProfileName, crTokenFilename });
}
