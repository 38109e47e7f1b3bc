// What `lbwarden explain` finds. These types are its JSON output.
import type { Protocol } from '../../desired/load-balancer.ts';
import type { ObjectKey } from '../../model/object.ts';
import type { AgentMode } from '../../model/sync.ts';

/** One thing that must hold for a client to reach a backend. */
export interface Link {
  step: 'source' | 'agent' | 'spec' | 'load-balancer' | 'rule' | 'listener' | 'pool' | 'member' | 'health';
  /** `warning`: it is not as the spec asks, but traffic may pass. `excluded`: the pool is not meant for this backend. */
  status: 'ok' | 'warning' | 'broken' | 'excluded' | 'unknown';
  message: string;
  fix?: string;
}

export type Advice = Pick<Link, 'message' | 'fix'>;

/** The way through one listener, or through one host name that it routes. */
export interface Walk {
  loadBalancer: string;
  port: number;
  protocol: Protocol;
  hostname?: string;
  links: Link[];
  /** Machines or nodes that seem meant for the pool and are not in it. */
  nearMisses: Advice[];
}

export interface SourceExplanation extends ObjectKey {
  /** Absent for a source that the agent leaves alone. */
  mode?: AgentMode;
  /** What was read: the cloud, else the LoadBalancerSync, else only the spec. */
  basis: 'cloud' | 'status' | 'spec';
  notes: string[];
  /** Whether the agent acts on the source. */
  links: Link[];
  listeners: Walk[];
}

export interface Explanation extends ObjectKey {
  /** Why no source bears on the object. */
  links: Link[];
  sources: SourceExplanation[];
  firstBroken?: Link & { where?: string };
}

/** Splits a message of the form "what is wrong; what to do". */
export function adviceIn(text: string): Advice {
  const at = text.indexOf('; ');
  return at < 0 ? { message: text } : { message: text.slice(0, at), fix: text.slice(at + 2) };
}

/** The arguments by which kubectl finds an object. */
export function kubectlName({ kind, namespace, name }: ObjectKey): string {
  return `${kind.toLowerCase()} ${name}${namespace ? ` -n ${namespace}` : ''}`;
}
