// What the agent never does to a source. These writes carry a resource version, so there is no race to allow for.
import { isDeepStrictEqual } from 'node:util';
import { hasFinalizer, isCluster } from '../model/objects.js';
import { sourceOf } from '../model/sources.js';

export const isReady = ({ status }) =>
  Boolean(status?.ready ?? status?.initialization?.provisioned ?? status?.loadBalancer?.ingress);
const conditionsOf = ({ status }) => status?.v1beta2?.conditions ?? status?.conditions ?? [];

/** Gives the violations in words. `since` is as for a write to the cloud. */
export function checkKubernetesWrite({ before, after, since }, recorder) {
  const source = before && after && sourceOf(before, recorder.objects());
  if (!source) return [];
  const { key, mode, released, endpoint, loadBalancers } = source;
  const serves = (cloud, slot) =>
    cloud.load_balancers.some(({ id, provisioning_status: state }) => {
      const owner = recorder.owners.get(id);
      return (
        owner?.key === key && owner.slot === slot && !['create_pending', 'delete_pending', 'failed'].includes(state)
      );
    });
  const allServed = () => {
    const clouds = [recorder.cloud(), ...recorder.clouds.since(since)];
    return loadBalancers.every(({ slot }) => clouds.some((cloud) => serves(cloud, slot)));
  };
  const withdraws =
    conditionsOf(after).length < conditionsOf(before).length || (hasFinalizer(before) && !hasFinalizer(after));
  const broken = {
    'puts a finalizer on a source that it does not own':
      !hasFinalizer(before) && hasFinalizer(after) && (mode !== 'own' || released),
    'writes to a source that it only observes': (released || mode === 'observe' || mode === 'none') && !withdraws,
    'changes a published endpoint':
      isCluster(before) && (endpoint.host ?? endpoint.dnsName) && !isDeepStrictEqual(before.spec, after.spec),
    'reports ready before every load balancer serves': !isReady(before) && isReady(after) && !allServed(),
  };
  return Object.keys(broken)
    .filter((what) => broken[what])
    .map((what) => `The agent ${what}: ${key}`);
}
