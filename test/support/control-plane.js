import { startControlPlane } from '../../src/sandbox/control-plane.ts';
import { installCrds, readCrds } from '../../src/sandbox/crds.ts';
import { STAND_IN_CRDS } from '../../src/sandbox/stand-in-crds.ts';
import { connectApi } from './api.js';
import { scratchFolder } from './scratch.js';

/**
 * A real etcd and kube-apiserver that stop with the test `t`: all of `startControlPlane`, with `api` (see api.js).
 * It has the stand-in CRDs unless `standIns` is false, and those in the folders `crds` replace them by name.
 * `installCrds({crds, standIns})` does the same later. A root `t` ends as soon as it is idle, so assert in subtests.
 */
export async function controlPlane(t, { apiServerFlags, ...crdOptions } = {}) {
  allowTime(t);
  const plane = await startControlPlane({ dir: scratchFolder(), apiServerFlags });
  t.teardown(plane.stop);
  const cluster = forTests(t, plane);
  await cluster.installCrds(crdOptions);
  return cluster;
}

/** tap gives a test 30 s unless told otherwise, which a busy machine can spend on the start alone. */
export const TEST_TIMEOUT_MS = 600_000;

export function allowTime(t) {
  for (let test = t; test; test = test.parent) test.setTimeout(TEST_TIMEOUT_MS);
}

export function forTests(t, plane) {
  const api = connectApi(plane);
  t.teardown(api.close);
  return {
    ...plane,
    api,
    installCrds: ({ crds = [], standIns = true } = {}) =>
      installCrds(plane, [...(standIns ? STAND_IN_CRDS : []), ...readCrds(crds)]),
  };
}
