import { InvalidArgumentError } from 'commander';
import { SOURCE_KINDS } from '../desired/sources.ts';
import { KINDS, type Kind } from '../model/kinds.ts';

export interface SourceArgument {
  kind: Kind;
  name: string;
}

export const SOURCES = Object.values(KINDS).filter(({ kind }) => SOURCE_KINDS.has(kind));
const SHORT_NAMES: Partial<Record<string, string>> = {
  Cluster: 'cl',
  HostedCluster: 'hc',
  HostedControlPlane: 'hcp',
  Machine: 'ma',
  Node: 'no',
  Service: 'svc',
};

/** `KIND/NAME` as kubectl takes and prints it: in any case, singular or plural, with or without the group. */
export function parseObjectArgument(text: string, kinds: readonly Kind[]): SourceArgument {
  const [written = '', name, extra] = text.split('/');
  const word = written.toLowerCase().replace(/\..*/, '');
  const kind = kinds.find((it) => [it.kind.toLowerCase(), it.plural, SHORT_NAMES[it.kind]].includes(word));
  if (kind && name && extra === undefined) return { kind, name };
  throw new InvalidArgumentError(`It must be KIND/NAME, where KIND is ${kinds.map((it) => it.kind).join(', ')}.`);
}

export function parseSourceArgument(text: string): SourceArgument {
  return parseObjectArgument(text, SOURCES);
}
