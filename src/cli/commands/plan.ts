import type { Command } from 'commander';
import { readFleet, type Fleet } from '../../agent/preview/fleet.ts';
import { defaultPlaces, findOrphans } from '../../agent/preview/orphans.ts';
import { previewSources } from '../../agent/preview/preview.ts';
import { renderPreview, type Preview } from '../../agent/preview/render.ts';
import { read } from '../../model/read.ts';
import {
  addSessionOptions,
  expectInstallation,
  getNamed,
  openSession,
  readForDisplay,
  warn,
  type Session,
  type SessionFlags,
} from '../live-session.ts';
import { parseSourceArgument, type SourceArgument } from '../source-argument.ts';

interface Flags extends SessionFlags {
  filename?: string[];
  allNamespaces?: boolean;
  exitCode?: boolean;
}

export function define(command: Command): void {
  command
    .argument(
      '[kind/name]',
      'one source, such as ibmvpccluster/demo (default: all in the namespace)',
      parseSourceArgument,
    )
    .option(
      '-f, --filename <path>',
      'plan as if this file or folder were applied, or - for standard input (repeatable)',
      (path: string, earlier: string[] | undefined) => [...(earlier ?? []), path],
    )
    .option('-A, --all-namespaces', 'sources of every namespace')
    .option('--exit-code', 'exit with 1 if there are changes');
  addSessionOptions(command).action(run);
}

async function run(named: SourceArgument | undefined, flags: Flags, command: Command): Promise<void> {
  const { filename, allNamespaces, exitCode, output } = flags;
  if (filename && named) throw new Error('name either a source or files with -f, not both');
  const session = await openSession<Flags>(command);
  let preview: Preview;
  if (filename) preview = await planFiles(session, filename);
  else if (named) preview = await planNamed(session, named, allNamespaces);
  else preview = await planAll(session, allNamespaces ? undefined : session.namespace);

  console.log(output === 'json' ? JSON.stringify(preview, undefined, 2) : renderPreview(preview));
  const { sources, denied = [] } = preview;
  const unplanned = sources.filter(({ error }) => error).length;
  if (unplanned > 0) throw new Error(`${unplanned} of ${sources.length} sources could not be planned`);
  const changes = sources.flatMap((it) => [...it.leftovers, ...it.loadBalancers.flatMap(({ changes }) => changes)]);
  if (exitCode && changes.length + denied.length > 0) process.exitCode = 1;
}

async function planFleet({ clouds }: Session, fleet: Fleet): Promise<Preview> {
  expectInstallation(fleet);
  const sources = await previewSources(fleet, clouds);
  return { sources, orphans: [], writes: sources.reduce((sum, { writes }) => sum + writes, 0) };
}

async function planNamed(session: Session, named: SourceArgument, anywhere = false): Promise<Preview> {
  const { client, settings, namespace } = session;
  const fleet = anywhere
    ? await readFleet(client, settings, Date.now())
    : await readForDisplay(session, [read(await getNamed(session, named)) ?? []].flat());
  const { name, kind } = named;
  const requests = fleet.requests.filter(({ source }) => source.kind === kind.kind && source.name === name);
  if (requests.length > 0) return planFleet(session, { ...fleet, requests });
  if (anywhere) throw new Error(`there is no ${kind.kind} ${name} that the agent acts on`);
  const command = `lbwarden explain ${kind.kind.toLowerCase()}/${name} -n ${namespace}`;
  throw new Error(`the agent does not act on ${kind.kind} ${namespace}/${name}; \`${command}\` says why`);
}

async function planAll(session: Session, namespace: string | undefined): Promise<Preview> {
  const fleet = await readFleet(session.client, session.settings, Date.now(), namespace);
  const preview = await planFleet(session, fleet);
  if (namespace && preview.sources.length === 0) warn(`no sources in namespace ${namespace}; use -n or -A for others`);
  const { installation } = fleet.settings;
  const regions = defaultPlaces(fleet.settings, process.env.AWS_REGION);
  return { ...preview, orphans: installation ? await findOrphans(fleet, session.clouds, regions) : [] };
}

async function planFiles(session: Session, paths: string[]): Promise<Preview> {
  const [{ applyFiles }, { overlayFleet }] = await Promise.all([
    import('../../audit/over-live.ts'),
    import('../../agent/preview/overlay.ts'),
  ]);
  const { client, namespace, installed } = session;
  const files = await applyFiles(client, paths, namespace);
  const { fleet, denied, notes, nodePorts } = await overlayFleet(files.objects, {
    client,
    policy: installed.policy,
    providerIdFormat: installed.flags.providerIdFormat,
    readFleet: (objects) => readForDisplay(session, objects),
  });
  return nodePorts.hideIn({ ...(await planFleet(session, fleet)), denied, notes: [...files.notes, ...notes] });
}
