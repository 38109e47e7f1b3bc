// `lbwarden plan` for a person: like a diff.
import colors from 'picocolors';
import type { ListenerStatus } from '../../model/sync.ts';
import { counted, printable } from '../../model/text.ts';
import { pathText } from '../plan/traffic.ts';
import type { ChangePreview, Difference } from './changes.ts';
import { NEW_NODE_PORT } from './node-ports.ts';
import type { Orphan } from './orphans.ts';
import type { PortChange } from './ports.ts';
import type { LoadBalancerPreview, SourcePreview } from './preview.ts';

export interface Preview {
  sources: SourcePreview[];
  orphans: Orphan[];
  writes: number;
  /** With files: the findings for which admission would refuse one of their objects. */
  denied?: string[];
  /** With files: what they change that the plan does not show. */
  notes?: string[];
}

export type Line = [text: string, paint?: (text: string) => string];

const NEXT_STAGE = '  Then, once that is done and the new members are healthy:';
const EFFECTS: Record<PortChange['effect'], string> = {
  opens: 'opened',
  widens: 'widened',
  narrows: 'narrowed',
  closes: 'closed',
  'stops-serving': 'no longer serving',
  interrupted: 'interrupted',
};

/** Users' text stays text: no line can hold a control character. */
export function renderLines(lines: Line[]): string {
  return lines.map(([text, paint = String]) => paint(printable(text))).join('\n');
}

export function renderPreview({ sources, orphans, writes, denied = [], notes = [] }: Preview): string {
  return renderLines([
    ...sources.flatMap(sourceLines),
    ...orphanLines(orphans),
    ...notes.map((note): Line => [`! ${note}`, colors.yellow]),
    ...denied.map((denial): Line => [`! Admission would deny ${denial}`, colors.red]),
    [`Plan: ${counted(writes, 'load balancer write')} for ${counted(sources.length, 'source')}.`, colors.bold],
    ...portSummary(sources),
  ]);
}

function portSummary(sources: SourcePreview[]): Line[] {
  const ports = sources.flatMap(({ loadBalancers }) => loadBalancers).flatMap((it) => it.ports);
  const counts = Object.entries(EFFECTS).flatMap(([effect, words]) => {
    const count = ports.filter((it) => it.effect === effect).length;
    return count > 0 ? `${count} ${words}` : [];
  });
  return counts.length > 0 ? [[`Ports: ${counts.join(', ')}.`, colors.bold]] : [];
}

function sourceLines({ kind, namespace, name, mode, held, error, loadBalancers, leftovers }: SourcePreview): Line[] {
  return [
    [`${kind} ${namespace}/${name} (${mode})`, colors.bold],
    ...held.map((reason): Line => [`  ! ${reason}`, colors.yellow]),
    ...(error ? [[`  ! Not planned: ${error}`, colors.red] satisfies Line] : []),
    ...loadBalancers.flatMap(loadBalancerLines),
    ...leftovers.map((text): Line => [`  - ${text}`, colors.red]),
    [''],
  ];
}

function loadBalancerLines(preview: LoadBalancerPreview): Line[] {
  const { name, state, hostname, listeners = [], changes, ports, notes } = preview;
  const writes = changes.filter((change) => change.locks).length;
  const cost = changes.length === 0 ? 'no changes' : counted(writes, 'write');
  const startsStage = ({ stage }: ChangePreview, index: number): boolean => stage > (changes[index - 1]?.stage ?? 1);
  return [
    [`  load balancer ${name} (${[state, hostname].filter(Boolean).join(', ')}): ${cost}`],
    ...listeners.filter(({ stray }) => !stray).flatMap(listenerLines),
    ...changes.flatMap((change, index): Line[] => [
      ...(startsStage(change, index) ? [[NEXT_STAGE] satisfies Line] : []),
      ...changeLines(change),
    ]),
    ...ports.map((it): Line => [`  > ${pathText(it)} ${it.message}`, colors.bold]),
    ...notes.map((note): Line => [`  ! ${note}`, colors.yellow]),
  ];
}

export function changeLines({ action, description, differences }: ChangePreview): Line[] {
  const [sign, paint] = /^(create|add|attach)-/.test(action)
    ? ['+', colors.green]
    : /^(delete|remove|detach)-/.test(action)
      ? ['-', colors.red]
      : ['~', colors.yellow];
  return [[`  ${sign} ${description}`, paint], ...differences.map(differenceLine)];
}

function differenceLine({ field, old, new: next }: Difference): Line {
  if (old === undefined) return [`      + ${field}: ${next ?? ''}`, colors.green];
  if (next === undefined) return [`      - ${field}: ${old}`, colors.red];
  return [`      ~ ${field}: ${old} -> ${next}`, colors.yellow];
}

function listenerLines({ port, protocol, hostname, pool, selects, machines = [] }: ListenerStatus): Line[] {
  const head = `    listener ${port}/${protocol}${hostname ? ` for ${hostname}` : ''}`;
  if (!pool) return [[`${head}: no pool`]];
  return [
    [`${head} -> pool ${pool}: ${selects ?? ''}${machines.length === 0 ? ' (none)' : ''}`],
    ...machines.map(({ name, target, port, health }): Line => [
      `      ${name}  ${target}:${port || NEW_NODE_PORT}  ${health}`,
      colors.dim,
    ]),
  ];
}

function orphanLines(orphans: Orphan[]): Line[] {
  if (orphans.length === 0) return [];
  return [
    ["These bear this installation's mark but have no source. The agent leaves them alone:", colors.bold],
    ...orphans.map(({ type, name, id, region = '' }): Line => [`  ? ${type} ${name} (${id}) in ${region}`]),
    [''],
  ];
}
