// What an installation has said about sources of each mode, and what is left of that after `release`.
import { installCrds } from '../../src/sandbox/crds.ts';
import { standIn } from '../../src/sandbox/stand-in-crds.ts';
import { ibmCloud } from '../agent/support/ibm-cloud.js';
import { MANAGE, vpc } from '../agent/support/objects.js';
import { eventually } from '../support/eventually.js';

const REPORTS = 'reports.openreports.io';

/** Adds a managed and an observed cluster, and a finding to report. It resolves once the agent has spoken of all. */
export async function addSources(box) {
  await installCrds(box, [standIn('openreports.io', 'Report', ['v1alpha1'])]);
  const modes = { managed: MANAGE, observed: { 'lbwarden.dev/snyc': 'manage' } };
  for (const [name, annotations] of Object.entries(modes)) {
    const made = await ibmCloud(box).create(name, { 6443: 'p6443' });
    const cluster = vpc.cluster('default', name, [vpc.entry(name, [6443])], annotations);
    await box.api.create({ ...cluster, status: vpc.status([made]) });
  }
  const expected = [
    'IBMPowerVSCluster alder: LoadBalancersActive',
    'IBMPowerVSCluster alder: Ready',
    'IBMVPCCluster managed: LoadBalancersActive',
    'LoadBalancerSync ibmvpccluster-observed: Ready',
    'Report observed',
  ];
  await eventually(async () => {
    const found = await goodNews(box);
    if (!expected.every((it) => found.includes(it))) throw new Error(found.join('; '));
    return true;
  });
}

/** Every true condition, serving listener and report. */
export async function goodNews({ kubectl }) {
  const kinds = `ibmpowervsclusters,ibmvpcclusters,loadbalancersyncs,${REPORTS}`;
  const { items } = JSON.parse(await kubectl(['get', kinds, '-A', '-o', 'json']));
  return items.flatMap(({ kind, metadata: { name }, scope, status = {} }) => {
    if (scope) return `${kind} ${scope.name}`;
    const conditions = [...(status.conditions ?? []), ...(status.v1beta2?.conditions ?? [])];
    const types = conditions.filter((it) => it.status === 'True').map(({ type }) => type);
    return [...types, ...(status.active ? ['active'] : [])].map((type) => `${kind} ${name}: ${type}`);
  });
}

export async function releaseAll(t, box) {
  const release = async (...flags) =>
    JSON.parse((await box.lbwarden(['release', '--all', '-o', 'json', ...flags])).stdout);
  // A running agent may still be deleting the reports of earlier steps, so only the one that must stay is compared.
  const state = async () => [
    (await goodNews(box)).filter((it) => !it.startsWith('Report')),
    await box.kubectl(['get', REPORTS, '-o', 'jsonpath={.items[?(@.scope.name=="observed")].metadata.uid}']),
  ];
  const before = await state();
  const planned = await release('--dry-run');
  t.strictSame(await state(), before, 'a dry run writes nothing');
  const steps = Object.fromEntries(planned.sources.map(({ name, steps }) => [name, steps]));
  t.hasStrict(steps, {
    alder: ['annotate', 'remove-finalizer', 'remove-conditions', 'reset-status'],
    managed: ['annotate', 'remove-conditions', 'reset-status'],
    observed: ['annotate', 'reset-status'],
  });
  t.match(await release(), { dryRun: false, sources: { length: planned.sources.length }, errors: { length: 0 } });
}
