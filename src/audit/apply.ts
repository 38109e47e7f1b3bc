// What `kubectl apply` makes of a file over an object that was exported from a cluster.
import { each, fields, isFields, text, type Fields } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** Kubectl refuses to apply over a damaged record, so any reading of one will do. */
function lastApplied({ metadata }: KubeObject): Fields {
  try {
    return fields(JSON.parse(text(fields(metadata.annotations)[LAST_APPLIED]) ?? '{}'));
  } catch {
    return {};
  }
}

function merge(file: Fields, stored: Fields, applied: Fields): Fields {
  const kept = Object.entries(stored).filter(([key]) => !Object.hasOwn(applied, key));
  const written = Object.entries(file).map(([key, value]): [string, unknown] => [
    key,
    isFields(value) ? merge(value, fields(stored[key]), fields(applied[key])) : value,
  ]);
  return Object.fromEntries([...kept, ...written]);
}

/** An endpoint that a controller wrote is not dropped by a file that never had it. Between two files, the new one is all. */
export function appliedOver(file: KubeObject, old: KubeObject | undefined): KubeObject {
  if (!old?.metadata.uid || file.metadata.uid || old.apiVersion !== file.apiVersion) return file;
  // Kubectl always sends an annotation of its own, so a file without any does not drop those of others.
  const metadata = { ...file.metadata, annotations: fields(file.metadata.annotations) };
  return merge({ ...file, metadata }, fields(old), lastApplied(old)) as unknown as KubeObject;
}

/** The fields that a manager owns, in the shape of the object. A list entry has only its keys. */
function ownedFields(set: Fields): unknown {
  const entries = Object.entries(set);
  const items = entries.filter(([key]) => key.startsWith('k:'));
  const owned = (value: unknown): Fields => fields(ownedFields(fields(value)));
  if (items.length > 0) return items.map(([key, value]) => ({ ...owned(value), ...fields(JSON.parse(key.slice(2))) }));
  const named = entries.filter(([key]) => key.startsWith('f:'));
  return Object.fromEntries(named.map(([key, value]) => [key.slice(2), ownedFields(fields(value))]));
}

/**
 * What was applied last, and so goes if the file lacks it. Server-side apply and Helm leave no annotation, but the
 * managed fields tell. Controllers apply too, so the manager that owns most of the spec is taken to be the files'.
 */
function appliedBefore(live: KubeObject): Fields {
  if (LAST_APPLIED in fields(live.metadata.annotations)) return lastApplied(live);
  const sizeOf = (set: Fields): number => JSON.stringify(set['f:spec'] ?? {}).length;
  const [set = {}] = each(fields(live.metadata).managedFields, (entry) => entry)
    .filter(({ operation, manager, subresource }) => !subresource && (operation === 'Apply' || manager === 'helm'))
    .map(({ fieldsV1 }) => fields(fieldsV1))
    .filter((it) => 'f:spec' in it)
    .sort((a, b) => sizeOf(b) - sizeOf(a));
  return fields(ownedFields(set));
}

/** A Service's ports are merged by number, so a port keeps its node port, and one that somebody else added stays. */
function mergePorts(file: unknown, stored: unknown, applied: unknown): Fields[] {
  const [written, live, before] = [file, stored, applied].map((list) => each(list, (port) => port));
  const same = (ports: readonly Fields[] = [], { port, protocol = 'TCP' }: Fields): Fields | undefined =>
    ports.find((it) => it.port === port && (it.protocol ?? 'TCP') === protocol);
  const isReplaced = (it: Fields): boolean => written?.some(({ port }) => port === it.port) === true;
  return [
    ...(written ?? []).map((it) => merge(it, same(live, it) ?? {}, same(before, it) ?? {})),
    ...(live ?? []).filter((it) => !isReplaced(it) && !same(before, it)),
  ];
}

/** What applying a file asks the API server to store. The status, and the metadata that the server sets, stay its own. */
export function storedByApply(file: KubeObject, live: KubeObject | undefined): KubeObject {
  const { apiVersion, kind, spec } = file;
  const { name, generateName, namespace, labels, annotations } = file.metadata;
  const metadata = { name, generateName, namespace, labels: fields(labels), annotations: fields(annotations) };
  const written = { apiVersion, kind, metadata, spec: fields(spec) };
  const applied = live ? appliedBefore(live) : {};
  // Controllers add finalizers and owners, so of the metadata only labels and annotations can go.
  const kept = fields(applied.metadata);
  const before = { spec: applied.spec, metadata: { labels: kept.labels, annotations: kept.annotations } };
  const merged = { ...merge(written, fields(live), before) };
  if (live && kind === 'Service') {
    const ports = mergePorts(written.spec.ports, fields(live.spec).ports, fields(applied.spec).ports);
    merged.spec = { ...fields(merged.spec), ports };
  }
  // In a file, null removes a field.
  return JSON.parse(JSON.stringify(merged, (_, value: unknown) => value ?? undefined)) as KubeObject;
}
