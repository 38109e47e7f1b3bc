import { Option, type Command } from 'commander';
import { openClouds } from '../../agent/clouds.ts';
import { findOrphans, type Place } from '../../agent/preview/orphans.ts';
import { previewSource, readFleet, type SourcePreview } from '../../agent/preview/preview.ts';
import { renderPreview } from '../../agent/preview/render.ts';
import { connect } from '../../kube/connect.ts';
import { printable } from '../../model/text.ts';
import { addAgentOptions, cloudSettings, sourceSettings, type AgentOptions } from '../agent-options.ts';
import { withInstalled } from '../installed.ts';
import { addKubeOptions, addReleaseOption, type KubeOptions } from '../kube-options.ts';
import { addRuleOptions } from '../rule-options.ts';
import { parseSourceArgument, type SourceArgument } from '../source-argument.ts';

interface Flags extends AgentOptions, KubeOptions {
  namespace?: string;
  allNamespaces?: boolean;
  output: 'text' | 'json';
}

export function define(command: Command): void {
  command
    .argument(
      '[kind/name]',
      'one source, such as ibmvpccluster/demo (default: all in the namespace)',
      parseSourceArgument,
    )
    .option('-n, --namespace <name>', "namespace of the sources (default: the context's)")
    .option('-A, --all-namespaces', 'sources of every namespace')
    .addOption(new Option('-o, --output <format>', 'output format').choices(['text', 'json']).default('text'));
  addReleaseOption(addKubeOptions(addRuleOptions(addAgentOptions(command)))).action(run);
}

async function run(named: SourceArgument | undefined, given: Flags, command: Command): Promise<void> {
  const connection = connect(given);
  const { flags, policy, note } = await withInstalled<Flags>(command, connection.client);
  console.error(`lbwarden: ${printable(note)}`);
  const namespace = flags.allNamespaces ? undefined : (flags.namespace ?? connection.namespace);
  const settings = sourceSettings(flags);
  const clouds = await openClouds(cloudSettings(flags), () => () => undefined);
  const fleet = await readFleet(connection.client, { settings, policy: () => policy }, Date.now());
  const shown = fleet.requests.filter(
    ({ source }) =>
      (namespace === undefined || source.namespace === namespace) &&
      (!named || (source.kind === named.kind.kind && source.name === named.name)),
  );
  if (named && shown.length === 0) {
    const where = namespace ? ` in namespace ${namespace}` : '';
    throw new Error(`there is no ${named.kind.kind} ${named.name}${where} that the agent acts on`);
  }
  if (!settings.installation && shown.some(({ desired }) => desired.mode === 'own')) {
    throw new Error("pass the agent's --installation: without it, an owned load balancer cannot be recognised");
  }

  const sources: SourcePreview[] = [];
  for (const source of shown) sources.push(await previewSource(fleet, clouds, source));
  const regions: Place[] = [
    { cloud: 'ibm', region: settings.defaultNetwork.region },
    { cloud: 'aws', region: process.env.AWS_REGION },
  ];
  const orphans = named || !settings.installation ? [] : await findOrphans(fleet, clouds, regions);
  const preview = { sources, orphans, writes: sources.reduce((sum, { writes }) => sum + writes, 0) };
  console.log(flags.output === 'json' ? JSON.stringify(preview, undefined, 2) : renderPreview(preview));
  const unplanned = sources.filter(({ error }) => error).length;
  if (unplanned > 0) throw new Error(`${unplanned} of ${sources.length} sources could not be planned`);
}
