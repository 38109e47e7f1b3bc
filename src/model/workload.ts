// The few Deployments and the one DaemonSet of HyperShift's that show a router or a port.
import { each, fields, texts } from './json.ts';
import { ownerOf, withMeta, type Meta } from './meta.ts';
import type { KubeObject } from './object.ts';

export interface Flag {
  name: string;
  value: string;
  field: string;
}

export interface Workload extends Meta {
  type: 'workload';
  /** The control plane operator made it. */
  operatorOwned: boolean;
  /** Only the flags that say where Konnectivity and OAuth are reached. */
  flags: readonly Flag[];
}

const KEPT_FLAG = /^(--(?:konnectivity-port|oauth-port|proxy-server-host|proxy-server-port))(?:=|$)/;

export function isOperatorOwned(object: KubeObject): boolean {
  return ownerOf(object, 'HostedControlPlane')?.controller === true;
}

/** Takes both `--flag=value` and `--flag value`. */
function readFlags(list: unknown, field: string): Flag[] {
  const words = texts(list);
  return words.flatMap((word, index) => {
    const name = KEPT_FLAG.exec(word)?.[1];
    if (name === undefined) return [];
    if (word !== name) return { name, value: word.slice(name.length + 1), field: `${field}[${index}]` };
    return { name, value: words[index + 1] ?? '', field: `${field}[${index + 1}]` };
  });
}

export function readWorkload(object: KubeObject): Workload {
  const { containers } = fields(fields(fields(object.spec).template).spec);
  const flags = each(containers, ({ command, args }, index) => {
    const field = `spec.template.spec.containers[${index}]`;
    return [...readFlags(command, `${field}.command`), ...readFlags(args, `${field}.args`)];
  });
  return withMeta(object, { type: 'workload', operatorOwned: isOperatorOwned(object), flags: flags.flat() } as const);
}
