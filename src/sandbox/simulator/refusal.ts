/** An error reply. Whatever throws one has changed nothing. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export function invalid(message: string, code = 'validation_failure'): Refusal {
  return new Refusal(400, code, message);
}

export function conflict(message: string, code: string): Refusal {
  return new Refusal(409, code, message);
}

/** What a path names, or a 404. */
export function found<T>(item: T | undefined, kind: string): T {
  if (item === undefined) throw new Refusal(404, `${kind}_not_found`, `No such ${kind.replaceAll('_', ' ')}.`);
  return item;
}

/** What a body refers to, or a 400. */
export function referred<T>(item: T | undefined, kind: string): T {
  if (item === undefined) throw invalid(`The request refers to an unknown ${kind}.`, `${kind}_not_found`);
  return item;
}

export function checkRange(
  field: string,
  value: number | undefined,
  [min, max]: [number, number],
  code?: string,
): void {
  if (value !== undefined && (value < min || value > max)) throw invalid(`${field} must be ${min} to ${max}.`, code);
}

export function checkQuota(wanted: number, quota: number, code: string): void {
  if (wanted > quota) throw invalid(`The quota of ${quota} would be exceeded.`, code);
}

const NAME = /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/;

export function checkName(name: string, code?: string): void {
  if (!NAME.test(name)) throw invalid(`The name must match ${NAME.source}.`, code);
}

export const PORTS: [number, number] = [1, 65535];
