import { existsSync } from 'node:fs';
import { resolve } from 'node:path';

const ROOT = process.env.LBWARDEN_TEST_DATA ?? resolve(import.meta.dirname, '../../../shared');

/** The reason to give tap when a check needs other projects' files and they are not there. */
export const NO_UPSTREAM = 'needs the upstream data of $LBWARDEN_TEST_DATA';

/** A path in the optional test data, such as `upstream('upstream/templates')`, or undefined when it is absent. */
export function upstream(...parts) {
  const path = resolve(ROOT, ...parts);
  return existsSync(path) ? path : undefined;
}

/** The folders of upstream CRD sets, such as `upstreamCrds('ibm-v0.14', 'cluster-api')`, or undefined if one is absent. */
export function upstreamCrds(...sets) {
  const folders = sets.map((set) => upstream('upstream/crds', set));
  return folders.every(Boolean) ? folders : undefined;
}
