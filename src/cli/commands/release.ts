import type { Command } from 'commander';
import { hasOurFinalizer, release } from '../../agent/release.ts';
import type { KubeClient } from '../../kube/client.ts';
import { connect } from '../../kube/connect.ts';
import { storedVersion } from '../../kube/discovery.ts';
import { storedObjects } from '../../kube/stored-objects.ts';
import { RELEASED } from '../../model/names.ts';
import { addKubeOptions, type KubeOptions } from '../kube-options.ts';
import { parseSourceArgument, SOURCES, type SourceArgument } from '../source-argument.ts';

interface Flags extends KubeOptions {
  all?: boolean;
  namespace?: string;
  allNamespaces?: boolean;
}

type Target = SourceArgument & { namespace: string | undefined };

export function define(command: Command): void {
  command
    .argument('[kind/name]', 'the source to release, such as service/shop', parseSourceArgument)
    .option('--all', "every source that has lbwarden's finalizer, in all namespaces unless one is named")
    .option('-n, --namespace <name>', "the source's namespace (default: the context's)")
    .option('-A, --all-namespaces', 'with --all, the default');
  addKubeOptions(command).action(run);
}

async function* held(client: KubeClient, namespace: string | undefined): AsyncIterable<Target> {
  for (const kind of SOURCES) {
    for await (const object of storedObjects(client, kind, namespace)) {
      if (hasOurFinalizer(object))
        yield { kind, name: object.metadata.name ?? '', namespace: object.metadata.namespace };
    }
  }
}

async function run(named: SourceArgument | undefined, flags: Flags): Promise<void> {
  if (Boolean(named) === Boolean(flags.all)) throw new Error('name one source as KIND/NAME, or pass --all');
  const { client, namespace: contextNamespace } = connect(flags);
  const targets = named
    ? [{ ...named, namespace: flags.namespace ?? contextNamespace }]
    : held(client, flags.allNamespaces ? undefined : flags.namespace);
  let count = 0;
  for await (const { kind, name, namespace = '' } of targets) {
    const apiVersion = await storedVersion(client, kind);
    const label = `${kind.kind} ${namespace}/${name}`;
    if (apiVersion && (await release(client, { apiVersion, plural: kind.plural, namespace, name }))) {
      console.log(`${label} released`);
      count++;
    } else if (named) throw new Error(`there is no ${label}`);
  }
  console.log(
    count === 0
      ? "Nothing has lbwarden's finalizer."
      : `Their load balancers stay. To hand one back to the agent, remove its annotation ${RELEASED}.`,
  );
}
