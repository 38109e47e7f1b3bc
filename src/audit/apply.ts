// What `kubectl apply` makes of a file over an object that was exported from a cluster.
import { fields, isFields, text, type Fields } from '../model/json.ts';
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
