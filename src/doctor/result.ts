// The result of a check, and the report that `lbwarden doctor` prints.
import colors from 'picocolors';
import { renderLines, type Line } from '../agent/preview/render.ts';
import { messageOf } from '../model/text.ts';

/** In the order of the report. */
const CHECKS = [
  'release',
  'webhooks',
  'dry-run',
  'certificate',
  'leader',
  'crds',
  'provider-id-format',
  'agent-credentials',
  'your-credentials',
  'subnets',
  'quota',
  'node-ports',
] as const;

export type CheckName = (typeof CHECKS)[number];
export type Status = 'passed' | 'warning' | 'failed' | 'unchecked';

export interface Result {
  check: CheckName;
  status: Status;
  message: string;
  fix?: string;
  /** Lines for a POSIX shell that carry the fix out. */
  commands?: string[];
}

export interface Report {
  checks: Result[];
  summary: Record<Status, number>;
}

type Fault = (message: string, fix: string, ...commands: string[]) => Result;

export interface Check {
  passed: (message: string) => Result;
  warning: Fault;
  failed: Fault;
  unchecked: (message: string, fix?: string) => Result;
  /** Runs the check. If it throws, as it does when a read is forbidden, the check counts as not made. */
  run: (body: () => Result | Result[] | Promise<Result | Result[]>) => Promise<Result[]>;
}

export function defineCheck(check: CheckName): Check {
  const withStatus =
    (status: Status) =>
    (message: string, fix?: string, ...commands: string[]): Result => ({
      check,
      status,
      message,
      ...(fix && { fix }),
      ...(commands.length > 0 && { commands }),
    });
  const unchecked = withStatus('unchecked');
  return {
    passed: withStatus('passed'),
    warning: withStatus('warning'),
    failed: withStatus('failed'),
    unchecked,
    async run(body) {
      try {
        return [await body()].flat();
      } catch (error) {
        return [unchecked(`A read failed: ${messageOf(error)}`)];
      }
    },
  };
}

/** A command line in which each argument stays one word, whatever it holds. */
export function commandLine(...words: (string | number)[]): string {
  const quoted = (word: string): string =>
    /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
  return words.map(String).map(quoted).join(' ');
}

/** `ibmcloud is` commands, after the one that selects their region. */
export function vpcCommands(region: string, ...commands: (string | number)[][]): string[] {
  const lines = commands.map((words) => commandLine('ibmcloud', 'is', ...words));
  return [commandLine('ibmcloud', 'target', '-r', region), ...new Set(lines)];
}

const MOST_NAMED = 3;

/** Names the first few, so that a message is as short for a fleet as for one cluster. */
export function someOf(names: Iterable<string>): string {
  const all = [...new Set(names)];
  const rest = all.length > MOST_NAMED ? ` and ${all.length - MOST_NAMED} more` : '';
  return all.slice(0, MOST_NAMED).join(', ') + rest;
}

/** Groups items by a key that is compared as JSON. */
export function grouped<T>(items: Iterable<T>, keyOf: (item: T) => unknown): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const key = JSON.stringify(keyOf(item));
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return [...groups.values()];
}

export function reportOf(results: Result[]): Report {
  const checks = CHECKS.flatMap((name) => results.filter(({ check }) => check === name));
  const summary = { passed: 0, warning: 0, failed: 0, unchecked: 0 };
  for (const { status } of checks) summary[status]++;
  return { checks, summary };
}

const MARKS: Record<Status, Line> = {
  passed: ['ok'],
  warning: ['warning', colors.yellow],
  failed: ['FAILED', colors.red],
  unchecked: ['not checked', colors.dim],
};
const MARK_WIDTH = 13;

export function renderReport({ checks, summary }: Report): string {
  const indent = ' '.repeat(MARK_WIDTH);
  const lines = checks.flatMap(({ check, status, message, fix, commands = [] }): Line[] => {
    const [mark, paint] = MARKS[status];
    const advice = [...(fix ? [`fix: ${fix}`] : []), ...commands.map((command) => `  ${command}`)];
    return [[`${mark.padEnd(MARK_WIDTH)}[${check}] ${message}`, paint], ...advice.map((it): Line => [indent + it])];
  });
  const { failed, warning, unchecked, passed } = summary;
  const total = `${failed} failed, ${warning} with a warning, ${unchecked} not checked, ${passed} passed.`;
  return renderLines([...lines, [''], [total, colors.bold]]);
}
