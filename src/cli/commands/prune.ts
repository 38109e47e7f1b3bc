import type { Command } from 'commander';
import colors from 'picocolors';
import { defaultPlaces } from '../../agent/preview/orphans.ts';
import { changeLines, renderLines, type Line } from '../../agent/preview/render.ts';
import { findRemovableOrphans, regionsText, removeOrphans, type Orphans } from '../../agent/prune/orphans.ts';
import { findStrays, removeStrays, type Strays } from '../../agent/prune/strays.ts';
import { counted } from '../../model/text.ts';
import { openSession, type Session } from '../live-session.ts';
import { parseSourceArgument, type SourceArgument } from '../source-argument.ts';
import { addWriteOptions, contextOf, printAndWrite, refOfNamed, type WriteFlags } from '../write-session.ts';

interface Flags extends WriteFlags {
  orphans?: boolean;
  id?: string[];
}

export function define(command: Command): void {
  const collect = (id: string, ids: string[] = []): string[] => [...ids, id];
  command
    .argument('[kind/name]', 'a managed cluster whose strays go, such as ibmvpccluster/elm', parseSourceArgument)
    .option('--orphans', "cloud resources that bear this installation's mark and have no source")
    .option('--id <id>', 'with --orphans: only this one, even if it still serves; repeatable', collect);
  addWriteOptions(command).action(run);
}

async function run(named: SourceArgument | undefined, flags: Flags, command: Command): Promise<void> {
  if (Boolean(named) === Boolean(flags.orphans)) throw new Error('name one source as KIND/NAME, or pass --orphans');
  if (named && flags.id) throw new Error('--id goes with --orphans');
  if (!named && flags.namespace !== undefined)
    throw new Error('an orphan has no namespace, so -n cannot limit --orphans; choose orphans with --id');
  const session = await openSession<Flags>(command);
  await (named ? pruneStrays(session, named, flags) : pruneOrphans(session, flags));
}

async function pruneStrays(session: Session<Flags>, named: SourceArgument, flags: Flags): Promise<void> {
  const [context, ref] = [contextOf(session), await refOfNamed(session, named)];
  const strays = await findStrays(context, ref);
  const after = (): string =>
    summary(
      strays.loadBalancers.flatMap(({ changes }) => changes),
      'stray',
      flags,
    );
  const output = { json: () => strays, before: renderLines(strayLines(strays)), after };
  await printAndWrite(flags, output, () => removeStrays(context, ref, strays));
}

async function pruneOrphans(session: Session<Flags>, flags: Flags): Promise<void> {
  const [context, ids] = [contextOf(session), flags.id ?? []];
  const places = defaultPlaces(session.settings.settings, process.env.AWS_REGION);
  const found = await findRemovableOrphans(context, places, ids);
  const after = (): string => summary(found.orphans, 'orphan', flags);
  const output = { json: () => found, before: renderLines(orphanLines(found)), after };
  await printAndWrite(flags, output, () => removeOrphans(context, found, ids.length > 0));
  const refused = found.orphans.filter(({ id, result }) => ids.includes(id) && result === 'kept');
  if (refused.length > 0)
    throw new Error(refused.map(({ type, name, reason = '' }) => `${type} ${name} stays: ${reason}`).join('\n'));
}

function strayLines({ source: { kind, namespace, name }, loadBalancers }: Strays): Line[] {
  return [
    [`Strays of ${kind} ${namespace}/${name}`, colors.bold],
    ...loadBalancers.flatMap(({ name, changes, kept }): Line[] => [
      [`  load balancer ${name}: ${changes.length > 0 ? counted(changes.length, 'write') : 'nothing to remove'}`],
      ...changes.flatMap((it) =>
        changeLines({ ...it, description: it.description + (it.serving ? ', which serves clients now' : '') }),
      ),
      ...kept.map((why): Line => [`  ! ${why}`, colors.yellow]),
    ]),
  ];
}

const RETAINED_TOO: Line = [
  'A load balancer that was retained is an orphan too, and its host name is lost. To keep one, name the others with --id.',
  colors.yellow,
];

function orphanLines({ searched, orphans }: Orphans): Line[] {
  return [
    [`Orphans in ${regionsText(searched)}`, colors.bold],
    ...orphans.map(({ type, name, id, hostname, reason }): Line => {
      const what = `${type} ${name} (${[id, hostname].filter(Boolean).join(', ')})`;
      return reason ? [`  ! ${what} stays: ${reason}`, colors.yellow] : [`  - delete ${what}`, colors.red];
    }),
    ...(orphans.some(({ hostname, result }) => hostname && result === 'planned') ? [RETAINED_TOO] : []),
  ];
}

function summary(items: { result: string }[], noun: string, { yes }: Flags): string {
  const count = items.filter(({ result }) => result === (yes ? 'removed' : 'planned')).length;
  const left = count < items.length ? ` ${items.length - count} left in place.` : '';
  if (yes) return `Removed ${counted(count, noun)}.${left}`;
  return count > 0
    ? `Nothing was changed. Pass --yes to remove ${counted(count, noun)}.`
    : 'There is nothing to remove.';
}
