// Both mutations depend on nothing but their input, so a dry run, a retry and a second pass all agree.
import type { Operation } from 'fast-json-patch';
import type { KubeObject, ObjectKey } from '../model/object.ts';
import type { IbmCluster, Resource, Service } from '../model/read.ts';
import { findRule } from './catalogue.ts';
import { controlPlaneKeys } from './context-keys.ts';
import { readFor } from './evaluate.ts';
import type { Context, Finding } from './finding.ts';
import { keepingEntry, mayHoldKeptPort, NODE_PORT_KEPT, unkeptPorts } from './hypershift/node-ports.ts';
import { listenersToDefault, PROTOCOL_DEFAULT } from './ibm/protocol-default.ts';
import { exceptionFor, modeOf, type Policy } from './policy.ts';

export interface Mutation {
  patch: Operation[];
  findings: Finding[];
  /** Set when the outcome depends on other objects, even if the patch is empty. */
  restsOn?: ObjectKey[];
}

/** `add` also replaces, so the patch applies whether or not the field is there. */
function set(field: string, value: string | number): Operation {
  return { op: 'add', path: `/${field.replaceAll(']', '').replace(/[.[]/g, '/')}`, value };
}

function isOn(id: string, resource: Resource, context: Context, policy: Policy): boolean {
  const rule = findRule(id);
  const target = { resource, context };
  return rule !== undefined && modeOf(rule, policy, target) !== 'off' && !exceptionFor(rule, policy, target);
}

function defaultProtocols(cluster: IbmCluster, old: IbmCluster | undefined): Mutation {
  return { patch: listenersToDefault(cluster, old).map(({ field }) => set(`${field}.protocol`, 'tcp')), findings: [] };
}

function keepNodePorts(service: Service, old: Service, context: Context): Mutation {
  const dropped = service.serviceType === 'ClusterIP';
  const restored = unkeptPorts(service, old).flatMap(({ old: was, now }) => {
    // Kubernetes carries a number over to a port of the same name, as long as the type keeps node ports.
    const lost = now && !Number.isNaN(now.port) && (dropped || (now.nodePort === undefined && now.name !== was.name));
    return lost && was.nodePort ? { field: `${now.field}.nodePort`, nodePort: was.nodePort } : [];
  });
  const mutation: Mutation = { patch: [], findings: [] };
  if (service.ports.length === 0 || service.serviceType === 'ExternalName' || (!dropped && restored.length === 0))
    return mutation;
  mutation.restsOn = controlPlaneKeys(service);
  if (!keepingEntry({ resource: old, context })) return mutation;

  const warn = (field: string, message: string): void => {
    const fix = 'to free the port on purpose, delete the Service';
    mutation.findings.push({ rule: NODE_PORT_KEPT, severity: 'warning', field, message, fix });
  };
  if (dropped) {
    mutation.patch.push(set('spec.type', 'NodePort'));
    warn(
      'spec.type',
      `The type was kept as NodePort, as the hosted cluster's nodes connect to ${old.ports[0]?.nodePort ?? 'it'}`,
    );
  }
  for (const { field, nodePort } of restored) {
    mutation.patch.push(set(field, nodePort));
    if (!dropped) warn(field, `Node port ${nodePort} was kept, as the hosted cluster's nodes connect to it`);
  }
  return mutation;
}

export function mutate(
  object: KubeObject,
  oldObject: KubeObject | undefined,
  context: Context,
  policy: Policy,
): Mutation {
  const resource = readFor(object, context);
  if (resource?.type === 'ibm-cluster' && isOn(PROTOCOL_DEFAULT.id, resource, context, policy)) {
    const lacking = resource.entries.some(({ listeners }) => listeners.some(({ protocol }) => !protocol));
    const old = lacking ? readFor(oldObject, context) : undefined;
    if (lacking) return defaultProtocols(resource, old?.type === 'ibm-cluster' ? old : undefined);
  }
  if (resource?.type === 'service' && isOn(NODE_PORT_KEPT, resource, context, policy)) {
    const old = readFor(oldObject, context);
    const unfilled = resource.placeholders?.some((field) => field.startsWith('spec.ports'));
    if (old?.type === 'service' && mayHoldKeptPort(old) && !unfilled) return keepNodePorts(resource, old, context);
  }
  return { patch: [], findings: [] };
}
