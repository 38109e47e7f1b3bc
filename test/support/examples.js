import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadAll } from 'js-yaml';

/** Fresh copies of the objects in a file of examples/demo. */
export function demoObjects(name) {
  return loadAll(readFileSync(join(import.meta.dirname, '../../examples/demo', `${name}.yaml`), 'utf8'));
}

export async function createDemoObjects(api, ...names) {
  for (const object of names.flatMap(demoObjects)) await api.create(object);
}
