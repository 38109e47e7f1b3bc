// `lbwarden explain` for a person: one line for each link, and the first broken one at the end.
import colors from 'picocolors';
import type { ObjectKey } from '../../model/object.ts';
import { renderLines, type Line } from '../preview/render.ts';
import { walkTitle } from './explain.ts';
import type { Explanation, Link, SourceExplanation, Walk } from './types.ts';

const MARKS: Record<Link['status'], Line> = {
  ok: ['ok'],
  warning: ['warning', colors.yellow],
  broken: ['BROKEN', colors.red],
  excluded: ['not in', colors.dim],
  unknown: ['unknown', colors.dim],
};
const MARK_WIDTH = 10;

export function renderExplanation(explanation: Explanation): string {
  const { links, sources } = explanation;
  return renderLines([
    ...links.flatMap((link) => linkLines(link, '')),
    ...sources.flatMap(sourceLines),
    ...(sources.length > 0 ? conclusion(explanation) : []),
  ]);
}

const titleOf = ({ kind, namespace, name }: ObjectKey): string => `${kind} ${namespace}/${name}`;

function sourceLines(source: SourceExplanation): Line[] {
  const { mode, notes, links, listeners } = source;
  return [
    [titleOf(source) + (mode ? ` (${mode})` : ''), colors.bold],
    ...notes.map((note): Line => [`  ! ${note}`, colors.yellow]),
    ...links.flatMap((link) => linkLines(link, '  ')),
    ...listeners.flatMap(walkLines),
    [''],
  ];
}

function walkLines(walk: Walk): Line[] {
  const { links, nearMisses } = walk;
  const others = nearMisses.filter((miss) => !links.some(({ message }) => message.endsWith(miss.message)));
  return [
    [`  ${walkTitle(walk)}`, colors.bold],
    ...links.flatMap((link) => linkLines(link, '    ')),
    ...others.flatMap((miss) => linkLines({ step: 'pool', status: 'excluded', ...miss }, '    ')),
  ];
}

function linkLines({ status, message, fix }: Link, indent: string): Line[] {
  const [mark, paint] = MARKS[status];
  const lines: Line[] = [[indent + mark.padEnd(MARK_WIDTH) + message, paint]];
  return fix ? [...lines, [`${indent}${' '.repeat(MARK_WIDTH)}fix: ${fix}`]] : lines;
}

function conclusion({ firstBroken, sources }: Explanation): Line[] {
  if (firstBroken) {
    const { where, message, fix } = firstBroken;
    const lines: Line[] = [[`First broken link: ${where ? `${where}: ` : ''}${message}`, colors.bold]];
    return fix ? [...lines, [`Fix: ${fix}`]] : lines;
  }
  const links = sources.flatMap((it) => [...it.links, ...it.listeners.flatMap((walk) => walk.links)]);
  const has = (wanted: Link['status']): boolean => links.some(({ status }) => status === wanted);
  const but = has('unknown') ? ', but some could not be checked' : has('warning') ? ', but see the warnings' : '';
  return [[`No link is broken${but}.`, colors.bold]];
}
