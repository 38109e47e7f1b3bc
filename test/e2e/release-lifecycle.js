import { NAMESPACE, RELEASE } from '../../src/sandbox/release.ts';
import { run } from '../../src/sandbox/run.ts';
import { eventually } from '../support/eventually.js';
import { createDemoObjects } from '../support/examples.js';
import { sandbox } from '../support/sandbox.js';
import { tool } from '../support/tools.js';
import { addSources, goodNews, releaseAll } from './leaving.js';
import { isDenial, sendBroken, steadyApplies, TWO_REPLICAS } from './traffic.js';

const RELEASED_KINDS = [
  'validatingwebhookconfigurations,mutatingwebhookconfigurations,clusterroles,clusterrolebindings,roles,rolebindings',
  'deployments,pods,services,secrets,configmaps,serviceaccounts,poddisruptionbudgets,customresourcedefinitions',
  'validatingadmissionpolicies,validatingadmissionpolicybindings',
].join();

/** The etcd revision at which an object was first deleted after `since`. */
async function deletedAt({ kubectl }, collection, name, since) {
  const query = `watch=true&timeoutSeconds=2&resourceVersion=${since}&fieldSelector=metadata.name=${name}`;
  const lines = (await kubectl(['get', `--raw=${collection}?${query}`])).trim().split('\n');
  const { object } = lines.map((line) => JSON.parse(line)).find(({ type }) => type === 'DELETED');
  return Number(object.metadata.resourceVersion);
}

/** Takes a release through its whole life with one version of Helm, under a steady stream of applies. */
export async function releaseLifecycle(t, helmName) {
  const box = await sandbox(t, { install: false, values: { webhook: TWO_REPLICAS } });
  const program = await tool(helmName);
  const helm = (...args) => run(program, args, { env: box.env });
  const release = [RELEASE, `--namespace=${NAMESPACE}`];
  const pids = () => box.webhooks().map(({ daemon }) => daemon.pid);
  const loadBalancers = async () => (await box.simulator('GET', '/sim/state')).load_balancers.map(({ id }) => id);
  const confinement = () =>
    box.kubectl([
      'get',
      'validatingadmissionpolicies',
      '-l',
      'app.kubernetes.io/name=lbwarden',
      '-o',
      'jsonpath={..expression}',
    ]);

  async function withoutAFailedApply(what, validated, step) {
    const applies = steadyApplies(box.api, { validated });
    await eventually(() => applies.count() > 2);
    await step();
    const before = applies.count();
    await eventually(() => applies.count() > before + 10);
    t.strictSame(await applies.stop(), [], `none of ${applies.count()} applies failed during ${what}`);
  }

  await withoutAFailedApply('the install', false, async () => {
    t.match(await helm('install', ...box.releaseArguments), /kubectl delete validatingwebhookconfiguration/);
    await box.settled();
  });
  t.ok(isDenial(await sendBroken(box.api)), 'the rules are enforced');
  t.match(await helm('test', ...release), /Phase: +Succeeded/);

  await createDemoObjects(box.api, 'cluster');
  await addSources(box);
  const owned = await loadBalancers();

  const firstPids = pids();
  await withoutAFailedApply('an upgrade', true, async () => {
    await helm('upgrade', ...box.releaseArguments, '--set=warnOnly=true', '--set=agent.writeNamespaces={default,b}');
    await box.settled();
  });
  t.notOk(
    pids().some((pid) => firstPids.includes(pid)),
    'both replicas were replaced',
  );
  t.match(await sendBroken(box.api), { status: 201, warnings: [/selector/] }, 'the new values apply');
  t.match(await confinement(), '["default","b"]', 'and the list of namespaces confines the agent');

  await withoutAFailedApply('a rollback', false, async () => {
    await helm('rollback', ...release, '1');
    await box.settled();
  });
  t.ok(isDenial(await sendBroken(box.api)), 'the rules are enforced again');
  t.equal(await confinement(), '', 'and the agent is no longer confined');

  // One version releases under a running agent, as the manual says, and the other when none is left.
  const releasesFirst = helmName === 'helm4';
  if (releasesFirst) await releaseAll(t, box);
  const { resourceVersion } = (await box.api.createNamespace('before-uninstall')).metadata;
  await withoutAFailedApply('the uninstall', false, async () => {
    await helm('uninstall', ...release);
    await eventually(() => box.webhooks().length === 0);
    await box.settled();
  });
  // Open connections can hide a wrong order from the stream.
  const [unregistered, unreachable] = await Promise.all([
    deletedAt(box, '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations', RELEASE, resourceVersion),
    deletedAt(box, `/api/v1/namespaces/${NAMESPACE}/services`, `${RELEASE}-webhook`, resourceVersion),
  ]);
  t.ok(unregistered < unreachable, 'the webhooks were unregistered before their Service went');
  const left = await box.kubectl(['get', RELEASED_KINDS, '-A', '-l', 'app.kubernetes.io/name=lbwarden', '-o', 'name']);
  t.equal(
    left.trim(),
    'customresourcedefinition.apiextensions.k8s.io/loadbalancersyncs.lbwarden.dev',
    'only the CRD stays',
  );
  t.equal(
    await box.kubectl(['get', 'validatingwebhookconfigurations,mutatingwebhookconfigurations', '-o', 'name']),
    '',
  );
  t.strictSame(await loadBalancers(), owned, 'no load balancer was deleted');

  if (!releasesFirst) await releaseAll(t, box);
  t.strictSame(await goodNews(box), [], 'nothing still says that all is well');
  await box.kubectl(['delete', 'ibmpowervscluster', 'alder', '--timeout=60s']);
  t.strictSame(await loadBalancers(), owned, 'a released cluster can be deleted, and its load balancers stay');

  await helm('install', ...box.releaseArguments);
  await box.settled();
  await eventually(async () => isDenial(await sendBroken(box.api)), { what: 'a second install to enforce' });
  await eventually(async () => (await goodNews(box)).includes('Report observed'), { what: 'it to report again' });
}
