import { InvalidArgumentError } from 'commander';
import { SOURCE_KINDS } from '../desired/sources.ts';
import { KINDS, type Kind } from '../model/kinds.ts';

export interface SourceArgument {
  kind: Kind;
  name: string;
}

const { HostedControlPlane, Service } = KINDS;
export const SOURCES = Object.values(KINDS).filter(({ kind }) => SOURCE_KINDS.has(kind));
const SHORT_NAMES = new Map([
  ['hcp', HostedControlPlane],
  ['svc', Service],
]);

/** `KIND/NAME` as kubectl takes and prints it: in any case, singular or plural, with or without the group. */
export function parseSourceArgument(text: string): SourceArgument {
  const [written = '', name, extra] = text.split('/');
  const word = written.toLowerCase().replace(/\..*/, '');
  const kind = SHORT_NAMES.get(word) ?? SOURCES.find((it) => [it.kind.toLowerCase(), it.plural].includes(word));
  if (kind && name && extra === undefined) return { kind, name };
  throw new InvalidArgumentError(`It must be KIND/NAME, where KIND is ${SOURCES.map((it) => it.kind).join(', ')}.`);
}
