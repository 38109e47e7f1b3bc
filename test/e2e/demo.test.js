import t from 'tap';
import { attempt } from '../../src/sandbox/run.ts';
import { TEST_TIMEOUT_MS } from '../support/control-plane.js';
import { upstreamCrds } from '../support/upstream.js';

t.setTimeout(TEST_TIMEOUT_MS);
const demo = (...args) => attempt(process.execPath, ['--import=tsx', 'scripts/demo.js', ...args], { env: process.env });

// Upstream's schemas also check the examples.
const crds = upstreamCrds('ibm-main', 'cluster-api', 'hypershift')?.map((folder) => `--crds=${folder}`) ?? [];

t.match(await demo(...crds), { ok: true, stdout: /Every step gave the expected result/ }, 'the demo plays to its end');
t.match(
  await demo('--set=warnOnly=true'),
  { ok: false, stderr: /The demo failed: expected a failure/ },
  'and fails when a broken spec is let in',
);
