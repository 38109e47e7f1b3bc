import type { Command } from 'commander';
import { readFleet } from '../../agent/preview/fleet.ts';
import { findOrphans, type Place } from '../../agent/preview/orphans.ts';
import { previewSource, type SourcePreview } from '../../agent/preview/preview.ts';
import { renderPreview } from '../../agent/preview/render.ts';
import { read } from '../../model/read.ts';
import { addSessionOptions, getNamed, openSession, readForDisplay, type SessionFlags } from '../live-session.ts';
import { parseSourceArgument, type SourceArgument } from '../source-argument.ts';

interface Flags extends SessionFlags {
  allNamespaces?: boolean;
}

export function define(command: Command): void {
  command
    .argument(
      '[kind/name]',
      'one source, such as ibmvpccluster/demo (default: all in the namespace)',
      parseSourceArgument,
    )
    .option('-A, --all-namespaces', 'sources of every namespace');
  addSessionOptions(command).action(run);
}

async function run(named: SourceArgument | undefined, flags: Flags, command: Command): Promise<void> {
  const session = await openSession<Flags>(command);
  const { client, clouds } = session;
  const { settings } = session.settings;
  const namespace = flags.allNamespaces ? undefined : session.namespace;
  const whole = named && namespace ? undefined : await readFleet(client, session.settings, Date.now(), namespace);
  const one = named && !whole ? read(await getNamed(session, named)) : undefined;
  const fleet = whole ?? (await readForDisplay(session, one ? [one] : []));
  const shown = fleet.requests.filter(
    ({ source }) => !named || (source.kind === named.kind.kind && source.name === named.name),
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
  const orphans = !whole || named || !settings.installation ? [] : await findOrphans(whole, clouds, regions);
  const preview = { sources, orphans, writes: sources.reduce((sum, { writes }) => sum + writes, 0) };
  console.log(flags.output === 'json' ? JSON.stringify(preview, undefined, 2) : renderPreview(preview));
  const unplanned = sources.filter(({ error }) => error).length;
  if (unplanned > 0) throw new Error(`${unplanned} of ${sources.length} sources could not be planned`);
}
