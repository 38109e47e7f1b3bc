import { InvalidArgumentError } from 'commander';
import { KINDS, type Kind } from '../model/kinds.ts';

export interface SourceArgument {
  kind: Kind;
  name: string;
}

const { IBMPowerVSCluster, IBMVPCCluster, AWSCluster, HostedControlPlane, Service } = KINDS;
export const SOURCES = [IBMPowerVSCluster, IBMVPCCluster, AWSCluster, HostedControlPlane, Service];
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
