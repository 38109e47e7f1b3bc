// Kubernetes' storage semantics in memory. A stored object is never changed, only replaced.
import { isDeepStrictEqual } from 'node:util';
import jsonPatch from 'fast-json-patch';
import { ApiError } from '../../../src/kube/client.ts';
import { systemClock } from '../../../src/runtime/clock.ts';
import { isDeleting, keyOf } from '../model/objects.js';

const copy = (value) => JSON.parse(JSON.stringify(value));
const pluralOf = (kind) => `${kind.toLowerCase().replace(/y$/, 'ie')}s`;
export const refTo = ({ kind, metadata: { namespace, name } }) => ({ plural: pluralOf(kind), namespace, name });
const idOf = ({ plural, namespace = '', name }) => `${plural}/${namespace}/${name}`;

function merged(target, patch) {
  if (typeof patch !== 'object' || Array.isArray(patch)) return patch;
  const result = { ...target };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else result[key] = merged(result[key], value);
  }
  return result;
}

export class ApiServer {
  /** Every change so far. The resource version is the length of this list. */
  events = [];
  /** A watch cannot resume from before this version. */
  compacted = 0;
  listeners = new Set();
  #objects = new Map();
  #nextNodePort = 30_000;

  constructor(onStored, clock = systemClock) {
    this.timestamp = () => new Date(clock.now()).toISOString();
    this.onStored = onStored;
  }

  get(ref) {
    return this.#objects.get(idOf(ref));
  }

  list({ plural, namespace }, labelSelector) {
    const [label, value] = labelSelector?.split('=') ?? [];
    return [...this.#objects]
      .filter(
        ([id, { metadata }]) =>
          id.startsWith(`${plural}/`) &&
          (!namespace || metadata.namespace === namespace) &&
          (!label || metadata.labels?.[label] === value),
      )
      .map(([, object]) => object);
  }

  create(sent) {
    const object = copy({ ...sent, status: undefined });
    const namespace = this.get({ plural: 'namespaces', name: object.metadata.namespace });
    if (namespace && isDeleting(namespace)) throw new ApiError(403, 'the namespace is being terminated');
    if (this.get(refTo(object))) throw new ApiError(409, `${keyOf(object)} already exists`);
    Object.assign(object.metadata, {
      uid: `uid-${this.events.length}`,
      generation: 1,
      creationTimestamp: this.timestamp(),
    });
    return this.#store('ADDED', this.#withDefaults(object));
  }

  update(ref, sent, subresource) {
    const stored = this.#existing(ref);
    const { metadata, status, ...content } = copy(sent);
    if ((metadata.resourceVersion ?? stored.metadata.resourceVersion) !== stored.metadata.resourceVersion)
      throw new ApiError(409, 'the object has been modified');
    if (isDeleting(stored) && metadata.finalizers?.some((it) => !stored.metadata.finalizers.includes(it)))
      throw new ApiError(422, 'no new finalizers can be added');
    const { uid, creationTimestamp, deletionTimestamp, resourceVersion, generation } = stored.metadata;
    const next = copy(
      subresource
        ? { ...stored, status }
        : this.#withDefaults(
            {
              ...stored,
              ...content,
              metadata: { ...metadata, uid, creationTimestamp, deletionTimestamp, resourceVersion, generation },
            },
            stored,
          ),
    );
    if (isDeepStrictEqual(next, stored)) return stored;
    if (!isDeepStrictEqual(next.spec, stored.spec)) next.metadata.generation++;
    return this.#store(isDeleting(next) && !next.metadata.finalizers?.length ? 'DELETED' : 'MODIFIED', next);
  }

  patch(ref, patch, subresource) {
    const stored = this.#existing(ref);
    return this.update(
      ref,
      Array.isArray(patch) ? jsonPatch.applyPatch(copy(stored), copy(patch)).newDocument : merged(stored, copy(patch)),
      subresource,
    );
  }

  /** A namespace stays, terminating. `outright` is for a loss that no finalizer can stop. */
  delete(ref, { uid, outright } = {}) {
    const stored = this.get(ref);
    if (stored && uid && uid !== stored.metadata.uid) throw new ApiError(409, 'the uid does not match');
    if (!stored || (isDeleting(stored) && !outright)) return;
    if (outright || (!stored.metadata.finalizers?.length && stored.kind !== 'Namespace'))
      this.#store('DELETED', stored);
    else
      this.#store('MODIFIED', {
        ...stored,
        metadata: { ...stored.metadata, deletionTimestamp: this.timestamp() },
      });
  }

  #existing(ref) {
    const stored = this.get(ref);
    if (!stored) throw new ApiError(404, `${idOf(ref)} not found`);
    return stored;
  }

  #withDefaults(object, stored) {
    if (object.kind !== 'Service') return object;
    const { type, ports, externalTrafficPolicy } = object.spec;
    const isLocal = type === 'LoadBalancer' && externalTrafficPolicy === 'Local';
    const nodePort = ({ name, nodePort: asked }) =>
      asked ?? stored?.spec.ports.find((it) => it.name === name)?.nodePort ?? this.#nextNodePort++;
    const spec = {
      ...object.spec,
      healthCheckNodePort: isLocal ? (stored?.spec.healthCheckNodePort ?? this.#nextNodePort++) : undefined,
      ports: ports.map((it) => ({
        protocol: 'TCP',
        targetPort: it.port,
        ...it,
        nodePort: type === 'ClusterIP' ? undefined : nodePort(it),
      })),
    };
    return {
      ...object,
      spec,
      status: object.status && type !== 'LoadBalancer' ? { ...object.status, loadBalancer: {} } : object.status,
    };
  }

  #store(type, next) {
    const object = copy({ ...next, metadata: { ...next.metadata, resourceVersion: `${this.events.length + 1}` } });
    const ref = refTo(object);
    this.events.push({ type, object, plural: ref.plural });
    if (type === 'DELETED') this.#objects.delete(idOf(ref));
    else this.#objects.set(idOf(ref), object);
    this.onStored(keyOf(object), object);
    if (type === 'DELETED') this.onStored(keyOf(object), undefined);
    for (const listener of this.listeners) listener(ref.plural);
    return object;
  }
}

/** The calls of test/support/api.js, which take effect at once. */
export function administrator(server) {
  const patchStatus = async (object, status) => server.patch(refTo(object), { status }, 'status');
  return {
    patchStatus,
    async create(object) {
      const created = server.create(object);
      return object.status ? patchStatus(created, object.status) : created;
    },
    patch: async (object, patch) => server.patch(refTo(object), patch),
    delete: async (object) => server.delete(refTo(object)),
  };
}
