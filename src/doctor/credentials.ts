// What is known of the agent's cloud credentials. Doctor never reads them, so it goes by the status that the agent wrote.
import type { AgentSettings } from '../agent/request.ts';
import { containerSettings, type Release } from '../kube/release.ts';
import { conditionOf, NOT_READ_REASONS, sourceOf, type LoadBalancerSync } from '../model/sync.ts';
import { counted } from '../model/text.ts';
import { sourceName } from './needs.ts';
import { commandLine, defineCheck, someOf, type Result } from './result.ts';

const AGENT = defineCheck('agent-credentials');
const CREDENTIAL_VARIABLES = /^(IBMCLOUD_(APIKEY|IAM_PROFILE_ID|IAM_PROFILE_NAME)|IBM_CREDENTIALS_FILE)$/;
const GIVE_CREDENTIALS = "set the chart's agent.ibm.credentials to an API key's Secret or a trusted profile";

export function checkAgentCredentials(
  syncs: LoadBalancerSync[],
  { writeNamespaces, defaultNetwork }: AgentSettings,
  release: Release | undefined,
): Result[] {
  const synced = (sync: LoadBalancerSync): { reason: string; message: string } | undefined =>
    conditionOf(sync.status?.conditions, 'Synced');
  const withReason = (reason: string): LoadBalancerSync[] => syncs.filter((it) => synced(it)?.reason === reason);
  const names = (some: LoadBalancerSync[]): string => someOf(some.map((it) => sourceName(sourceOf(it))));
  const writes = writeNamespaces.length > 0;
  const results: Result[] = [];

  // A status without a load balancer's id may have been written without any call.
  const read = syncs.filter(
    (it) => !NOT_READ_REASONS.has(synced(it)?.reason ?? '') && it.status?.loadBalancers?.some(({ id }) => id),
  );
  const variables = [...containerSettings(release?.agent).env.keys()];
  const hasNone = release?.agent && !variables.some((name) => CREDENTIAL_VARIABLES.test(String(name)));
  const stopped = withReason('NoCredentials');
  if (stopped.length > 0 || (hasNone && defaultNetwork.region && read.length === 0)) {
    // An installation that only admits and audits needs no credentials.
    const fault = writes ? AGENT.failed : AGENT.warning;
    const affected = stopped.length > 0 ? `, as the status of ${names(stopped)} shows` : '';
    results.push(fault(`The agent has no IBM Cloud credentials${affected}`, GIVE_CREDENTIALS));
  }

  const failing = withReason('CloudError');
  const [first] = failing;
  if (first) {
    const { kind, namespace, name } = sourceOf(first);
    results.push(
      AGENT.failed(
        `The agent's calls to the cloud fail for ${names(failing)}. The first shows: ${synced(first)?.message ?? ''}`,
        'if the cloud refuses the key or a right, replace the key or grant the roles in docs/guides/runbook.md#cloud-rights',
        commandLine('lbwarden', 'explain', `${kind.toLowerCase()}/${name}`, '-n', namespace),
      ),
    );
  }

  if (results.length === 0) {
    const why = hasNone ? 'The agent has no IBM Cloud credentials, and no' : 'No';
    results.push(
      read.length > 0
        ? AGENT.passed(`The agent's own status shows that it last read the cloud for ${counted(read.length, 'source')}`)
        : AGENT.unchecked(`${why} LoadBalancerSync shows a read of the cloud by the agent yet`),
    );
  }
  if (writes) results.push(AGENT.unchecked("The agent's right to write cannot be tried without a write"));
  return results;
}
