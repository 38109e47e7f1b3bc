import type { Command } from 'commander';
import colors from 'picocolors';
import { adopt, refusalError } from '../../agent/adopt/adopt.ts';
import { assess, type Adoption, type AdoptOptions } from '../../agent/adopt/assess.ts';
import { ruleText } from '../../agent/plan/change-text.ts';
import { renderLines, renderPreview, type Line } from '../../agent/preview/render.ts';
import { AWAIT_ADOPTION } from '../../model/names.ts';
import { openSession } from '../live-session.ts';
import { parseSourceArgument, type SourceArgument } from '../source-argument.ts';
import { addWriteOptions, contextOf, printAndWrite, refOfNamed, type WriteFlags } from '../write-session.ts';

type Flags = WriteFlags & AdoptOptions;
type Result = 'refused' | 'planned' | 'marked' | 'adopted';

export function define(command: Command): void {
  command
    .argument('<kind/name>', 'a Service of our class or an owned cluster, such as service/shop', parseSourceArgument)
    .requiredOption('--id <id>', "the load balancer's id")
    .option('--as <name>', "which of a cluster's load balancers it is (default: by its name or host name)")
    .option('--replace', 'delete the load balancer that the agent has already built for the source')
    .option('--allow-traffic-changes', 'adopt it although a port would open, close or stop serving');
  addWriteOptions(command).action(run);
}

async function run(named: SourceArgument, flags: Flags, command: Command): Promise<void> {
  if (!/^[\w:/-]+$/.test(flags.id))
    throw new Error('--id takes the id of a load balancer; `ibmcloud is load-balancers` lists them');
  const session = await openSession<Flags>(command);
  const [context, ref] = [contextOf(session), await refOfNamed(session, named)];
  const adoption = await assess(context, ref, flags);
  const isRefused = adoption.refusals.length > 0;
  let result: Result = isRefused ? 'refused' : 'planned';
  const output = {
    json: () => ({ result, ...describe(adoption) }),
    before: render(adoption),
    after: () => renderLines([[closing(adoption, result)]]),
  };
  await printAndWrite(flags, output, async () => {
    if (!isRefused) result = (await adopt(context, ref, flags, adoption)) ? 'adopted' : 'marked';
  });
  if (isRefused) throw refusalError(adoption);
}

function describe({ request, actual, mark, marking, replaced, preview, risks, refusals }: Adoption): object {
  const { kind, namespace, name } = request.source;
  const brief = ({ id, name, hostname }: Adoption['actual']): object => ({ id, name, hostname });
  return {
    source: { kind, namespace, name },
    loadBalancer: brief(actual),
    mark,
    rules: marking?.firewall.map(ruleText),
    replaces: replaced && brief(replaced.actual),
    plan: preview,
    risks,
    refusals,
  };
}

function render({ request: { source }, actual, marking, replaced, preview, risks }: Adoption): string {
  const title = `Adopt load balancer ${actual.name} (${actual.hostname}) for ${source.kind} ${source.namespace}/${source.name}`;
  const lines: Line[] = [[title, colors.bold]];
  if (!preview) return renderLines(lines);
  if (marking) {
    lines.push([`  + attach security group ${marking.mark}, which is the mark`, colors.green]);
    lines.push(...marking.firewall.map((rule): Line => [`      + ${ruleText(rule)}`, colors.green]));
  } else lines.push(['  It bears the mark already.']);
  if (replaced?.change)
    lines.push([`  - delete load balancer ${replaced.actual.name} (${replaced.actual.hostname})`, colors.red]);
  lines.push(...risks.map((risk): Line => [`  ! ${risk}`, colors.yellow]), [''], ['The agent then syncs it:']);
  return `${renderLines(lines)}\n${renderPreview({ sources: [preview], orphans: [], writes: preview.writes })}`;
}

function closing({ request: { source, retain } }: Adoption, result: Result): string {
  const fate = retain ? '' : ` Deleting ${source.kind} ${source.name} now deletes the load balancer.`;
  return {
    refused: 'Nothing was changed.',
    planned: 'Nothing was changed. Pass --yes to adopt it.',
    adopted: `Adopted.${fate}`,
    marked: `Adopted, but no agent has taken it up yet. Leave the annotation ${AWAIT_ADOPTION} until one has.${fate}`,
  }[result];
}
