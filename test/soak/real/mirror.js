// Tells the recorder what the real API server holds.
import { hasFinalizer, isMachine, keyOf } from '../model/objects.js';

const KINDS = {
  v1: ['namespaces', 'nodes', 'services'],
  'cluster.x-k8s.io/v1beta2': ['clusters', 'machines'],
  'discovery.k8s.io/v1': ['endpointslices'],
  'infrastructure.cluster.x-k8s.io/v1beta2': ['ibmvpcclusters', 'ibmvpcmachines'],
  'infrastructure.cluster.x-k8s.io/v1beta3': ['ibmpowervsclusters', 'ibmpowervsmachines'],
  'hypershift.openshift.io/v1beta1': ['hostedcontrolplanes'],
  'lbwarden.dev/v1alpha1': ['loadbalancersyncs'],
};
const isOfTheRun = ({ kind, metadata }) => kind === 'Node' || (metadata.namespace ?? metadata.name).startsWith('soak-');

/** The steps' own writes are known as they happen, and the agent's with each `refresh()`. */
export function mirror(api, recorder) {
  async function list(apiVersion, plural) {
    const { status, body } = await api.request(
      'GET',
      `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}/${plural}`,
    );
    if (status !== 200) throw new Error(`Cannot list ${plural}: ${status}`);
    return body.items.map((item) => ({ ...item, apiVersion, kind: body.kind.replace(/List$/, '') })).filter(isOfTheRun);
  }

  async function refresh() {
    const began = Date.now();
    const lists = Object.entries(KINDS).flatMap(([apiVersion, plurals]) =>
      plurals.map((plural) => list(apiVersion, plural)),
    );
    const found = new Map((await Promise.all(lists)).flat().map((object) => [keyOf(object), object]));
    // A namespace can be emptied between two lists. Its machines may have gone before their cluster, and whatever had
    // our finalizer was marked for deletion first.
    const gone = recorder.objects().filter((object) => !found.has(keyOf(object)));
    for (const machine of gone.filter(isMachine)) recorder.stored(keyOf(machine), undefined);
    for (const object of gone.filter(hasFinalizer)) {
      const metadata = { deletionTimestamp: new Date().toISOString(), ...object.metadata };
      recorder.stored(keyOf(object), { ...object, metadata });
    }
    for (const key of new Set([...recorder.objects().map(keyOf), ...found.keys()]))
      recorder.stored(key, found.get(key));
    recorder.review(began);
  }

  const seen = (method) => async (object, patch) => {
    const reply = await api[method](object, patch);
    if (reply?.kind === object.kind) recorder.stored(keyOf(object), reply);
    if (reply?.kind !== object.kind || method === 'delete' || reply.metadata.deletionTimestamp)
      recorder.stored(keyOf(object), await api.get(object));
    return reply;
  };
  return {
    refresh,
    api: Object.fromEntries(['create', 'patch', 'patchStatus', 'delete'].map((method) => [method, seen(method)])),
  };
}
