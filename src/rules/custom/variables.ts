// The values that a custom rule's expression reads. The CEL library tells their types apart by class.
import type { ExposedListener, ExposedLoadBalancer } from '../../desired/exposure.ts';
import type { Backend } from '../../desired/state.ts';
import type { Labels } from '../../model/object.ts';
import type { Resource } from '../../model/read.ts';

/** The CEL type of each field, by the name of the type that has it. */
export const FIELDS = {
  Source: {
    kind: 'string',
    namespace: 'string',
    name: 'string',
    labels: 'map<string, string>',
    annotations: 'map<string, string>',
  },
  Backend: { name: 'string', labels: 'map<string, string>', controlPlane: 'bool' },
  Listener: {
    port: 'int',
    protocol: 'string',
    api: 'bool',
    selector: 'string',
    sourceRanges: 'list<string>',
    backends: 'list<Backend>',
  },
  LoadBalancer: {
    name: 'string',
    cloud: 'string',
    public: 'bool',
    subnets: 'list<string>',
    securityGroups: 'list<string>',
    listeners: 'list<Listener>',
  },
};

export interface Variables {
  source: SourceValue;
  loadBalancer: LoadBalancerValue;
  listener: ListenerValue | undefined;
}

/** The cost units that an expression may still use. One unit is about one step of the interpreter. */
export interface Budget {
  left: number;
}

/** Thrown on reading a value that is not known. As in CEL, `||` and `&&` ignore it when their other side decides. */
export class UnknownValue extends Error {
  constructor(
    message: string,
    readonly fix: string,
  ) {
    super(message);
  }
}

export class BudgetExceeded extends Error {}

/** Makes reading `field` throw. */
export function markUnknown(value: object, field: string, error: UnknownValue): void {
  Object.defineProperty(value, field, {
    configurable: true,
    get() {
      throw error;
    },
  });
}

/** A Map, because the library would take a plain object with the key `constructor` for another type. */
function toMap(...layers: (Labels | undefined)[]): Map<string, string> {
  const map = new Map<string, string>();
  for (const layer of layers) for (const key in layer) map.set(key, layer[key] ?? '');
  return map;
}

export class SourceValue {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  readonly #resource: Resource;
  readonly #origin: Resource | undefined;
  #labels: Map<string, string> | undefined;
  #annotations: Map<string, string> | undefined;

  /** The source inherits the labels and annotations of `origin`, which is the object that its user writes. */
  constructor(resource: Resource, origin: Resource | undefined) {
    this.kind = resource.kind;
    this.namespace = resource.namespace;
    this.name = resource.name;
    this.#resource = resource;
    this.#origin = origin;
  }

  get labels(): Map<string, string> {
    return (this.#labels ??= toMap(this.#origin?.labels, this.#resource.labels));
  }

  get annotations(): Map<string, string> {
    return (this.#annotations ??= toMap(this.#origin?.allAnnotations, this.#resource.allAnnotations));
  }
}

export class BackendValue {
  readonly name: string;
  readonly labels: Map<string, string>;
  readonly controlPlane: boolean;

  constructor({ name, labels, controlPlane }: Backend) {
    this.name = name;
    this.labels = toMap(labels);
    this.controlPlane = controlPlane;
  }
}

export class ListenerValue {
  readonly port: bigint;
  readonly protocol: string;
  readonly api: boolean;
  readonly selector: string;
  readonly sourceRanges: string[];
  readonly #backends: () => BackendValue[];

  constructor(
    readonly exposed: ExposedListener,
    backends: () => BackendValue[],
  ) {
    this.port = BigInt(exposed.port || 0);
    this.protocol = exposed.protocol;
    this.api = exposed.api;
    this.selector = exposed.selector;
    this.sourceRanges = exposed.sourceRanges;
    this.#backends = backends;
  }

  get backends(): BackendValue[] {
    return this.#backends();
  }
}

export class LoadBalancerValue {
  readonly name: string;
  readonly cloud: string;
  readonly public: boolean;
  readonly subnets: string[];
  readonly securityGroups: string[];
  readonly listeners: ListenerValue[];

  constructor(
    readonly exposed: ExposedLoadBalancer,
    /** The same list as `listeners`, for the caller, since reading that field throws where it is unknown. */
    readonly knownListeners: ListenerValue[],
  ) {
    this.name = exposed.name;
    this.cloud = exposed.cloud;
    this.public = exposed.public;
    this.subnets = exposed.subnets;
    this.securityGroups = exposed.securityGroups;
    this.listeners = knownListeners;
  }
}
