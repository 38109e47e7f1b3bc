// The kinds that the audit reads from files: those with rules, and those from which Cluster API makes them.
import { fields, scalarText, type Fields } from '../model/json.ts';
import { findKind, KINDS, KONNECTIVITY_AGENT, type Kind } from '../model/kinds.ts';

const CLUSTER_API = 'cluster.x-k8s.io';
const CONTROL_PLANES = 'controlplane.cluster.x-k8s.io';
export const GENERATING_KINDS = ['ClusterClass', 'MachineDeployment', 'MachineSet'];

/** Any provider's control plane, such as KubeadmControlPlane, or its Template. */
export function isControlPlaneKind({ apiVersion }: Fields): boolean {
  return scalarText(apiVersion).startsWith(`${CONTROL_PLANES}/`);
}

/** True for a kind that has no rules, but decides which objects Cluster API creates. */
export function isGeneratingKind(object: Fields): boolean {
  const isOfClusterApi = scalarText(object.apiVersion).startsWith(`${CLUSTER_API}/`);
  return isOfClusterApi ? GENERATING_KINDS.includes(scalarText(object.kind)) : isControlPlaneKind(object);
}

export function isKindWeRead(object: Fields): boolean {
  const kind = findKind(scalarText(object.apiVersion), scalarText(object.kind));
  if (!kind) return isGeneratingKind(object);
  return kind.names?.includes(scalarText(fields(object.metadata).name)) ?? true;
}

const BY_LOWER_CASE = new Map<string, Pick<Kind, 'group' | 'names'>>([
  ...[...Object.values(KINDS), KONNECTIVITY_AGENT].map((it): [string, Kind] => [it.kind.toLowerCase(), it]),
  ...GENERATING_KINDS.map((kind): [string, { group: string }] => [kind.toLowerCase(), { group: CLUSTER_API }]),
]);
const KIND_KEY = /\bkind["']?\s{0,100}:\s{0,100}["']?(\w{1,100})/gi;
/** An apiVersion that names no group. One that a template fills in may be that too. */
const CORE_API_VERSION = /apiVersion(?!["']?\s{0,100}:\s{0,100}["']?[\w.-]{1,253}\/)/;

/** Whether text that has not been parsed may hold an object of this kind that we read. `name` may be misspelt in case. */
export function mayBeKindWeRead(name: string, text: string): boolean {
  const lower = name.toLowerCase().replace(/list$/, '');
  const kind = BY_LOWER_CASE.get(lower);
  if (!kind) return /controlplane(?:template)?$/.test(lower) && text.includes(CONTROL_PLANES);
  // Other projects have kinds named Cluster or Service too, and of Deployments only a few names matter.
  const namesGroup = kind.group === '' ? CORE_API_VERSION.test(text) : text.includes(kind.group);
  if (!namesGroup && text.includes('apiVersion')) return false;
  return kind.names?.some((it) => new RegExp(`name["']?: *["']?${it}(?![\\w-])`).test(text)) ?? true;
}

/** Whether any `kind:` in text that has not been parsed names a kind that we read. */
export function namesKindWeRead(text: string): boolean {
  const checked = new Set<string>();
  for (const [, name = ''] of text.matchAll(KIND_KEY)) {
    if (checked.size < checked.add(name.toLowerCase()).size && mayBeKindWeRead(name, text)) return true;
  }
  return false;
}
