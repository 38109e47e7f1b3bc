// Runs every check. Nothing is written: the only calls to Kubernetes other than reads are dry runs.
import { connectIbm, type CloudSettings } from '../agent/clouds.ts';
import { readSources } from '../agent/preview/fleet.ts';
import type { AgentSettings } from '../agent/request.ts';
import { CloudError } from '../cloud/driver.ts';
import { IbmAccount } from '../cloud/ibm/account.ts';
import { readCredentials } from '../cloud/ibm/credentials.ts';
import { gateFor, SHARED } from '../cloud/limiter.ts';
import type { KubeClient } from '../kube/client.ts';
import { findReleases, readRelease, type Release } from '../kube/release.ts';
import { messageOf } from '../model/text.ts';
import type { ProviderIdFormat } from '../rules/finding.ts';
import type { Policy } from '../rules/policy.ts';
import type { Clock } from '../runtime/clock.ts';
import { checkAgentCredentials } from './credentials.ts';
import { checkDryRuns } from './dry-run.ts';
import {
  checkCertificate,
  checkCrds,
  checkLeader,
  checkWebhooks,
  readRegistration,
  readServedKinds,
} from './installation.ts';
import { needsOf, type Needs } from './needs.ts';
import { checkProviders, listProviders } from './provider.ts';
import { checkRegion, notChecked, type RegionSettings } from './region.ts';
import { defineCheck, reportOf, someOf, type CheckName, type Report, type Result } from './result.ts';

const RELEASE = defineCheck('release');
const AGENT = defineCheck('agent-credentials');
const CREDENTIALS = defineCheck('your-credentials');
const SUBNETS = defineCheck('subnets');

export interface DoctorOptions {
  client: KubeClient;
  clock: Clock;
  /** Where the dry runs are sent. */
  namespace: string;
  /** Undefined when there is none or it may not be read. False when the user asked for it not to be looked for. */
  release: Release | undefined | false;
  policy: Policy;
  providerIdFormat: ProviderIdFormat;
  settings: AgentSettings;
  cloud: CloudSettings;
  quotas: RegionSettings['quotas'];
}

export async function runDoctor(options: DoctorOptions): Promise<Report> {
  const { client, providerIdFormat } = options;
  const release = options.release === false ? undefined : options.release;
  const results = await Promise.all([
    RELEASE.run(() => checkRelease(options)),
    checkInstallation(options, release),
    defineCheck('provider-id-format').run(async () =>
      checkProviders(await listProviders(client), providerIdFormat, release),
    ),
    checkCloud(options, release),
  ]);
  return reportOf(results.flat());
}

async function checkRelease({ client, release }: DoctorOptions): Promise<Result> {
  if (release === false) return RELEASE.unchecked('--no-release is set');
  if (release) return RELEASE.passed(`Release ${release.name} is installed in namespace ${release.namespace}`);
  // These throw where the release was not found only because the caller may not read it.
  for (const location of await findReleases(client)) await readRelease(client, location);
  return RELEASE.failed('lbwarden is not installed in this cluster', 'install the chart: docs/guides/install.md');
}

async function checkInstallation(options: DoctorOptions, release: Release | undefined): Promise<Result[]> {
  const { client, clock, namespace } = options;
  const served = readServedKinds(client);
  const registration = release && readRegistration(client, release);
  // Both reads are shared, and each check reports for itself when one that it needs has failed.
  const [ifReadable] = await Promise.all([registration?.catch(() => undefined), served.catch(() => undefined)]);
  const ofRelease = (name: CheckName, body: (release: Release) => Promise<Result>): Promise<Result[]> => {
    const check = defineCheck(name);
    return check.run(() => (release ? body(release) : check.unchecked('No release was read')));
  };
  const none = { validating: undefined, mutating: undefined };
  const results = await Promise.all([
    ofRelease('webhooks', async (it) => checkWebhooks(it, (await registration) ?? none)),
    ofRelease('certificate', async (it) => checkCertificate(client, it, (await registration) ?? none, clock.now())),
    ofRelease('leader', (it) => checkLeader(client, it, clock)),
    defineCheck('crds').run(async () => checkCrds(client, release, await served, ifReadable)),
    defineCheck('dry-run').run(async () => {
      const policy = release && options.policy;
      return checkDryRuns(client, {
        namespace,
        served: await served,
        registration: ifReadable,
        policy,
        now: clock.now(),
      });
    }),
  ]);
  return results.flat();
}

async function checkCloud(options: DoctorOptions, release: Release | undefined): Promise<Result[]> {
  const { client, clock, settings } = options;
  let fleet: Awaited<ReturnType<typeof readSources>>;
  try {
    fleet = await readSources(client);
  } catch (error) {
    const why = `The sources and nodes could not be read: ${messageOf(error)}`;
    return [AGENT.unchecked(why), CREDENTIALS.unchecked(why), ...notChecked(why)];
  }
  const needs = needsOf(fleet, settings, clock.now());
  const results = checkAgentCredentials(fleet.syncs.all(), settings, release);
  if (needs.withoutNetwork.length > 0) {
    const sources = someOf(needs.withoutNetwork);
    const fix = "set the chart's agent.ibm.region and agent.ibm.subnets";
    results.push(
      release
        ? SUBNETS.failed(`The agent has no region or no subnets for ${sources}`, fix, 'ibmcloud is subnets')
        : SUBNETS.unchecked(`The subnets for ${sources} are not known`, 'pass --ibm-region and --ibm-subnets'),
    );
  }
  if (needs.onAws.length > 0) {
    const message = `Doctor does not call AWS, where ${someOf(needs.onAws)} would need rights, subnets and quota`;
    results.push(CREDENTIALS.unchecked(message, 'run `lbwarden plan --aws`, which reads their load balancers'));
  }
  results.push(...(await checkRegions(options, needs)));
  const unmade = notChecked("Neither the chart's agent.ibm values nor a source gave it anything to look at");
  return [...results, ...unmade.filter(({ check }) => !results.some((it) => it.check === check))];
}

async function checkRegions({ cloud, clock, quotas }: DoctorOptions, { regions, nodes }: Needs): Promise<Result[]> {
  const skip = (why: string, fix: string): Result[] => [CREDENTIALS.unchecked(why, fix), ...notChecked(why)];
  const ibm = connectIbm(cloud, () => undefined);
  if (!ibm) return skip('You have no IBM Cloud credentials here', "set IBMCLOUD_APIKEY, best to the agent's key");
  if (regions.length === 0) return skip('Neither the chart nor a source names a region', 'pass --ibm-region');
  const { apikey, authType } = readCredentials() ?? {};
  const credentials = apikey && authType?.toLowerCase() !== 'container' ? 'your API key' : 'your trusted profile';
  const results = regions.map((needs) =>
    CREDENTIALS.run(() => {
      let account: IbmAccount;
      try {
        account = new IbmAccount(ibm.apiOf(needs.region).through(gateFor(ibm.limiter, SHARED)), clock);
      } catch (error) {
        if (!(error instanceof CloudError)) throw error;
        const users = someOf(needs.wanted.map(({ source }) => source)) || "the chart's agent.ibm.region";
        return SUBNETS.failed(`For ${users}: ${error.message}`, 'name a region that exists', 'ibmcloud regions');
      }
      return checkRegion(account, needs, { credentials, quotas, nodes });
    }),
  );
  return (await Promise.all(results)).flat();
}
