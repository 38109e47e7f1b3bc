import { Option, type Command } from 'commander';
import { getStored } from '../../agent/preview/fleet.ts';
import {
  findTargets,
  release,
  stopReports,
  type Releaser,
  type ReleaseStep,
  type Target,
} from '../../agent/release.ts';
import { deleteReports } from '../../audit/report-cleanup.ts';
import { connect } from '../../kube/connect.ts';
import { RELEASED } from '../../model/names.ts';
import type { ObjectKey } from '../../model/object.ts';
import { counted, messageOf, printable } from '../../model/text.ts';
import { addKubeOptions, type KubeOptions } from '../kube-options.ts';
import { parseSourceArgument, type SourceArgument } from '../source-argument.ts';

interface Flags extends KubeOptions {
  all?: boolean;
  namespace?: string;
  allNamespaces?: boolean;
  dryRun?: boolean;
  output: 'text' | 'json';
}

interface Released {
  dryRun: boolean;
  sources: (ObjectKey & { steps: ReleaseStep[] })[];
  /** The agents' Deployments that keep no reports any more, and the reports that were deleted. */
  agents: string[];
  reports: ObjectKey[];
  errors: string[];
}

const STEP_TEXTS: Record<ReleaseStep, string> = {
  annotate: 'annotation added',
  'remove-finalizer': 'finalizer removed',
  'remove-conditions': 'conditions removed',
  'reset-status': 'LoadBalancerSync reset',
};

export function define(command: Command): void {
  command
    .argument('[kind/name]', 'the source to release, such as service/shop', parseSourceArgument)
    .option('--all', 'every source, in all namespaces unless one is named; in all, the reports go too')
    .option('-n, --namespace <name>', "the source's namespace (default: the context's)")
    .option('-A, --all-namespaces', 'with --all, the default')
    .option('--dry-run', 'print what would be done, and write nothing')
    .addOption(new Option('-o, --output <format>', 'output format').choices(['text', 'json']).default('text'));
  addKubeOptions(command).action(run);
}

async function run(named: SourceArgument | undefined, flags: Flags): Promise<void> {
  if (Boolean(named) === Boolean(flags.all)) throw new Error('name one source as KIND/NAME, or pass --all');
  if (flags.namespace?.trim() === '') throw new Error('-n needs the name of a namespace');
  const { client, namespace: contextNamespace } = connect(flags);
  const releaser = { client, dryRun: flags.dryRun === true, now: Date.now() };
  const namespace = flags.allNamespaces ? undefined : flags.namespace;
  const targets = named
    ? [await namedTarget(releaser, named, flags.namespace ?? contextNamespace)]
    : await findTargets(releaser, namespace);

  const result: Released = { dryRun: releaser.dryRun, sources: [], agents: [], reports: [], errors: [] };
  // One object that cannot be written must not leave the others with their finalizers.
  const attempt = async <T>(what: string, step: Promise<T[]>): Promise<T[] | undefined> =>
    step.catch((error: unknown) => void result.errors.push(`${what}: ${messageOf(error)}`));
  for (const target of targets) {
    const { kind, namespace, name } = target;
    const steps = await attempt(`cannot release ${label(target)}`, release(releaser, target));
    if (steps) result.sources.push({ kind, namespace, name, steps });
  }
  if (!named && namespace === undefined) {
    result.agents = (await attempt("cannot stop the agent's reports", stopReports(releaser))) ?? [];
    result.reports = (await attempt('cannot delete the reports', deleteReports(client, releaser.dryRun))) ?? [];
  }
  console.log(flags.output === 'json' ? JSON.stringify(result, undefined, 2) : render(result));
  if (result.errors.length > 0) throw new Error(result.errors.join('\n'));
}

async function namedTarget({ client }: Releaser, { kind, name }: SourceArgument, namespace: string): Promise<Target> {
  const target = { kind: kind.kind, namespace, name };
  const object = await getStored(client, kind, namespace, name);
  if (!object) throw new Error(`there is no ${label(target)}`);
  return { ...target, apiVersion: object.apiVersion };
}

const label = ({ kind, namespace, name }: ObjectKey): string => `${kind} ${namespace}/${name}`;

function render({ dryRun, sources, agents, reports, errors }: Released): string {
  const suffix = dryRun ? ' (dry run)' : '';
  const done = ({ steps }: Released['sources'][number]): string =>
    steps.map((step) => STEP_TEXTS[step]).join(', ') || 'nothing left to do';
  const lines = [
    ...sources.map((it) => `${label(it)} released: ${done(it)}${suffix}`),
    ...agents.map((it) => `Deployment ${it} annotated: the agent keeps no reports${suffix}`),
    ...(reports.length > 0 ? [`${counted(reports.length, 'report')} deleted${suffix}`] : []),
  ];
  if (sources.length > 0)
    lines.push(`Their load balancers stay. To hand one back to the agent, remove its annotation ${RELEASED}.`);
  else if (errors.length === 0) lines.push('There is no source to release.');
  return lines.map(printable).join('\n');
}
