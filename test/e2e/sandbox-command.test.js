import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { run } from '../../src/sandbox/run.ts';
import { TEST_TIMEOUT_MS } from '../support/control-plane.js';
import { eventually } from '../support/eventually.js';
import { sandboxCommand } from '../support/sandbox-command.js';
import { scratchFolder } from '../support/scratch.js';

t.setTimeout(TEST_TIMEOUT_MS);
const dir = join(scratchFolder(), "it's a, folder");
const envFile = join(dir, 'env');

/** Each of a sandbox's processes has its state folder on the command line. */
async function processes() {
  const lines = (await run('ps', ['-A', '-ww', '-o', 'args='], { env: process.env })).split('\n');
  return lines.filter((line) => line.includes(join(dir, 'sandbox-state')));
}

const first = sandboxCommand(dir, { args: ['--set', 'installation=mine'] });
t.ok(await first.ready, 'it starts in a folder with an awkward name', { output: first.output() });
t.equal((await processes()).length, 5, 'with etcd, the API server, the controller manager, the webhook and the agent');
t.match(await first.shell('kubectl apply -f examples/demo/broken-selector.yaml'), { ok: false, stdout: /denied/ });
t.match(await first.shell('kubectl create namespace earlier && echo $LBWARDEN_INSTALLATION'), { stdout: /mine/ });
t.match(await first.shell('lbwarden plan -A'), { ok: true }, 'the env file serves lbwarden too');
t.match(
  await first.shell(
    'helm upgrade lbwarden charts/lbwarden -n lbwarden-system --reuse-values --set webhook.service.externalName=',
  ),
  { ok: false, stdout: /must stay ExternalName/ },
  'no upgrade puts the webhook on a ClusterIP',
);

const owned = await first.shell(`set -e
  kubectl create namespace going
  kubectl -n going create configmap owner
  uid=$(kubectl -n going get configmap owner -o 'jsonpath={.metadata.uid}')
  kubectl -n going create configmap dependent
  kubectl -n going patch configmap dependent --type=merge \\
    -p '{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"ConfigMap","name":"owner","uid":"'$uid'"}]}}'
  kubectl -n going create service clusterip exported --tcp=80
  kubectl -n going patch service exported --type=merge \\
    -p '{"metadata":{"ownerReferences":[{"apiVersion":"hypershift.openshift.io/v1beta1","kind":"HostedControlPlane","name":"a","uid":"1"}]}}'
  kubectl -n going delete configmap owner
  kubectl -n going wait --for=delete configmap/dependent --timeout=120s
  kubectl -n going get service exported
  kubectl delete namespace going --timeout=120s`);
t.match(owned, { ok: true }, 'owned objects are collected but for exported ones, and a deleted namespace goes');

const rival = sandboxCommand(dir);
t.equal(await rival.ended, 2);
t.match(rival.output(), /still running/, 'a second sandbox in the folder is refused');
t.match(await first.shell('kubectl get namespace earlier'), { ok: true }, 'and the first is unharmed');

t.equal(await first.stop('SIGINT'), 0);
t.strictSame(await processes(), [], 'SIGINT stops everything');
t.notOk(existsSync(envFile), 'and takes the env file away');

const interrupted = sandboxCommand(dir);
await eventually(async () => (await processes()).length > 0);
t.equal(await interrupted.stop('SIGTERM'), 0);
t.strictSame(await processes(), [], 'so does SIGTERM during the start');

const failing = sandboxCommand(dir, { args: ['--set', 'agent.extraArgs={--no-such-flag}'] });
t.equal(await failing.ended, 2);
t.match(failing.output(), /lbwarden-agent.*unknown option '--no-such-flag'/s, 'a pod that cannot start is quoted');
t.strictSame(await processes(), [], 'and a failed start leaves nothing running');

const second = sandboxCommand(dir);
t.ok(await second.ready, 'it starts again in the same folder', { output: second.output() });
t.match(await second.shell('kubectl get namespace earlier'), { ok: false }, 'with an empty cluster');
t.equal(await second.stop(), 0);

writeFileSync(envFile, 'MINE=1\n');
t.equal(await sandboxCommand(dir).ended, 2);
t.equal(readFileSync(envFile, 'utf8'), 'MINE=1\n', "a user's own env file is left alone");

const noCrds = sandboxCommand(scratchFolder(), { args: ['--crds', 'examples/demo'] });
t.equal(await noCrds.ended, 2);
t.match(noCrds.output(), 'examples/demo holds no CustomResourceDefinition');
