// `lbwarden plan` for a person: like a diff.
import colors from 'picocolors';
import type { ListenerStatus } from '../../model/sync.ts';
import { counted, printable } from '../../model/text.ts';
import type { Orphan } from './orphans.ts';
import type { LoadBalancerPreview, SourcePreview } from './preview.ts';

export interface Preview {
  sources: SourcePreview[];
  orphans: Orphan[];
  writes: number;
}

type Line = [text: string, paint?: (text: string) => string];

export function renderPreview({ sources, orphans, writes }: Preview): string {
  const lines: Line[] = [
    ...sources.flatMap(sourceLines),
    ...orphanLines(orphans),
    [`Plan: ${counted(writes, 'load balancer write')} for ${counted(sources.length, 'source')}.`, colors.bold],
  ];
  return lines.map(([text, paint = String]) => paint(printable(text))).join('\n');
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

function loadBalancerLines({ name, state, hostname, listeners = [], changes, notes }: LoadBalancerPreview): Line[] {
  const writes = changes.filter((change) => change.locks).length;
  const cost = changes.length === 0 ? 'no changes' : counted(writes, 'write');
  return [
    [`  load balancer ${name} (${[state, hostname].filter(Boolean).join(', ')}): ${cost}`],
    ...listeners.filter(({ stray }) => !stray).flatMap(listenerLines),
    ...changes.map(({ action, description }): Line => {
      if (/^(create|add|attach)-/.test(action)) return [`  + ${description}`, colors.green];
      if (/^(delete|remove|detach)-/.test(action)) return [`  - ${description}`, colors.red];
      return [`  ~ ${description}`, colors.yellow];
    }),
    ...notes.map((note): Line => [`  ! ${note}`, colors.yellow]),
  ];
}

function listenerLines({ port, protocol, hostname, pool, selects, machines = [] }: ListenerStatus): Line[] {
  const head = `    listener ${port}/${protocol}${hostname ? ` for ${hostname}` : ''}`;
  if (!pool) return [[`${head}: no pool`]];
  return [
    [`${head} -> pool ${pool}: ${selects ?? ''}${machines.length === 0 ? ' (none)' : ''}`],
    ...machines.map(({ name, target, port, health }): Line => [
      `      ${name}  ${target}:${port}  ${health}`,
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
