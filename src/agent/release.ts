// Lets a source go and keeps its load balancers.
import { hasStatus, type KubeClient, type Ref } from '../kube/client.ts';
import { OUR_FINALIZER, RELEASED } from '../model/names.ts';
import type { KubeObject } from '../model/object.ts';

/** Controllers write to a source now and then, not this many times in a row. */
const MOST_CONFLICTS = 10;

export function hasOurFinalizer({ metadata }: KubeObject): boolean {
  return metadata.finalizers?.includes(OUR_FINALIZER) ?? false;
}

/**
 * The annotation goes on in the same write, or a running agent would put the finalizer straight back.
 * Resolves to false when there is no such object.
 */
export async function release(client: KubeClient, ref: Ref): Promise<boolean> {
  for (let conflicts = 0; ; conflicts++) {
    const object = await client.get(ref);
    if (!object) return false;
    const { resourceVersion, finalizers } = object.metadata;
    const others = finalizers?.filter((finalizer) => finalizer !== OUR_FINALIZER);
    try {
      await client.patch(ref, {
        metadata: { resourceVersion, finalizers: others, annotations: { [RELEASED]: 'true' } },
      });
      return true;
    } catch (error) {
      if (!hasStatus(error, 404, 409) || conflicts === MOST_CONFLICTS) throw error;
    }
  }
}
