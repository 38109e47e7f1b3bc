// The variables that the patches of a ClusterClass read.
import { fields, isFields, scalarText, type Fields } from '../../model/json.ts';
import { hasPlaceholder } from '../../model/placeholders.ts';
import { quote } from '../../rules/wording.ts';
import {
  entriesOf,
  itemsOf,
  nearestPart,
  part,
  replaceValue,
  UNKNOWN,
  withEntries,
  withItems,
  type Traced,
} from '../traced.ts';
import { referenceTo, type Definition } from './definitions.ts';

export interface VariableScope {
  clusterClass: Definition;
  /** Undefined for a class that is checked by itself. */
  cluster: Definition | undefined;
  /** The topology of the control plane or MachineDeployment that is being rendered. */
  group?: { builtin: 'controlPlane' | 'machineDeployment'; topology: Traced };
}

/** Returns the value at a path such as `lb.listeners[0].port`, or undefined if it is certainly not set. */
export function variableValue(path: string, scope: VariableScope, at: Traced): Traced | undefined {
  const [name = '', ...steps] = path.match(/[^.[\]]+/g) ?? [];
  if (name === 'builtin') {
    const { value, exact } = nearestPart(replaceValue(at, builtins(scope)), steps);
    return replaceValue(at, exact && !isFields(value) ? value : UNKNOWN);
  }
  const { clusterClass, cluster, group } = scope;
  const named = (list: Traced | undefined): Traced | undefined =>
    list && itemsOf(list).find(({ value }) => fields(value).name === name);
  const given =
    named(group && part(group.topology, 'variables', 'overrides')) ??
    named(cluster && part(cluster, 'spec', 'topology', 'variables'));
  const declared = named(part(clusterClass, 'spec', 'variables'));
  const writtenBy = (text: string, owner: Definition): Traced['writer'] => ({
    text: `${text} ${quote(name)} of ${scalarText(owner.value.kind)} ${quote(referenceTo(owner).name)}`,
    final: at.writer?.final ?? true,
  });
  const value = withDefaults(
    given && cluster
      ? { ...part(given, 'value'), writer: writtenBy('variable', cluster) }
      : replaceValue(at, undefined),
    part(declared ?? replaceValue(at, undefined), 'schema', 'openAPIV3Schema'),
    writtenBy('the default of variable', clusterClass),
  );
  const found = nearestPart(value, steps);
  if (found.exact && found.value !== undefined) return found;
  // A Cluster that is not in the files may set it, and an extension may declare it with a default.
  const isUnknown =
    !cluster || (!declared && discoversVariables(clusterClass)) || hasPlaceholder(scalarText(found.value));
  return isUnknown ? replaceValue(at, UNKNOWN) : undefined;
}

function discoversVariables(clusterClass: Definition): boolean {
  const patches = itemsOf(part(clusterClass, 'spec', 'patches'));
  return patches.some((patch) => part(patch, 'external', 'discoverVariablesExtension').value);
}

/** Fills in a schema's defaults as the API server does: a property gets its own only if its parent is there. */
function withDefaults(given: Traced, schema: Traced, writer: Traced['writer']): Traced {
  if (!isFields(schema.value)) return given;
  const value = (given.value ?? null) === null ? { ...part(schema, 'default'), writer } : given;
  if (Array.isArray(value.value)) {
    const items = itemsOf(value).map((item) => withDefaults(item, part(schema, 'items'), writer));
    return withItems(value, items);
  }
  if (!isFields(value.value)) return value;
  const properties = entriesOf(part(schema, 'properties'));
  const keys = new Set([...Object.keys(value.value), ...properties.keys()]);
  const entries = [...keys].map((key): [string, Traced] => {
    const own = properties.get(key) ?? part(schema, 'additionalProperties');
    return [key, withDefaults(part(value, key), own, writer)];
  });
  return withEntries(value, entries);
}

/** The built-in variables that follow from the files. The others, such as generated names, stay unknown. */
function builtins({ clusterClass, cluster, group }: VariableScope): Fields {
  if (!cluster) return {};
  const { name, namespace } = referenceTo(cluster);
  const { topology, clusterNetwork } = fields(cluster.value.spec);
  const { version } = fields(topology);
  const { serviceDomain, services, pods } = fields(clusterNetwork);
  const own = fields(group?.topology.value);
  const className = referenceTo(clusterClass).name;
  return {
    cluster: {
      name,
      namespace,
      topology: { version, class: className, classRef: { name: className } },
      network: { serviceDomain, services: fields(services).cidrBlocks, pods: fields(pods).cidrBlocks },
    },
    ...(group && { [group.builtin]: { version, replicas: own.replicas, class: own.class, topologyName: own.name } }),
  };
}
