// Plays examples/demo with real kubectl on a sandbox, and fails if a step turns out otherwise than it says.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import colors from 'picocolors';
import { eventually } from '../test/support/eventually.js';
import { sandboxCommand } from '../test/support/sandbox-command.js';
import { scratchFolder } from '../test/support/scratch.js';

const EXAMPLES = join(import.meta.dirname, '../examples/demo');

const sandbox = sandboxCommand(scratchFolder(), { args: process.argv.slice(2) });
const say = (text) => console.log(colors.dim(`# ${text}`));
const chapter = (title) => console.log(`\n${colors.bold(title)}`);

/** Shows a command and its output, which must match. With `wait`, it is repeated until it does. */
async function show(line, expected, { fails = false, wait = false } = {}) {
  console.log(colors.cyan(`$ ${line}`));
  const play = async () => {
    const { ok, stdout } = await sandbox.shell(line, EXAMPLES);
    assert(ok !== fails && expected.test(stdout), `expected ${fails ? 'a failure with ' : ''}${expected}:\n${stdout}`);
    return stdout;
  };
  const output = await (wait ? eventually(play, { what: line }) : play());
  if (output) console.log(output.trimEnd());
}

async function simulator(method, path, body) {
  const { stdout: url } = await sandbox.shell('printf %s "$LBWARDEN_SIM_URL"');
  const headers = { 'content-type': 'application/json' };
  const reply = await fetch(`${url}/sim/${path}`, { method, headers, body: JSON.stringify(body) });
  assert(reply.ok, `the simulator refused ${method} ${path}`);
  return reply.json();
}

async function loadBalancer(name) {
  return (await simulator('GET', 'state')).load_balancers.find((each) => each.name === name);
}

async function activate(name) {
  const { id } = await eventually(() => loadBalancer(name));
  await simulator('PUT', `load_balancers/${id}/state`, { provisioning_status: 'active' });
  say(`IBM Cloud has finished ${name}.`);
}

async function showPort22(machine, address) {
  const machines = '{.status.loadBalancers[*].listeners[?(@.port==22)].machines[*].name}';
  const line = `kubectl get lbsync ibmpowervscluster-alder -o jsonpath='${machines}'`;
  await show(line, new RegExp(`^${machine}$`), { wait: true });
  await eventually(async () => {
    const { listeners, pools } = await loadBalancer('alder-public');
    const { default_pool } = listeners.find(({ port }) => port === 22);
    const { members } = pools.find(({ name }) => name === default_pool);
    return members.map(({ target }) => target).join() === address;
  });
  say(`In the cloud, the only member behind port 22 is ${address}.`);
}

async function denials() {
  chapter('Specs that cannot work are denied');
  await show('kubectl apply -f broken-selector.yaml', /denied the request.*selector/s, { fails: true });
  await show('kubectl apply -f v1-provider-id.yaml', /denied the request.*spec\.providerID/s, { fails: true });
  await show('kubectl apply -f route-without-hostname.yaml', /denied the request.*hostname/s, { fails: true });
}

async function nodePort() {
  chapter('A node port survives a change to ClusterIP');
  await show('kubectl apply -f control-plane.yaml', /konnectivity-server created/);
  const service = '-n fleet-heron service konnectivity-server';
  const patch = `kubectl patch ${service} -p '{"spec":{"type":"ClusterIP"}}'`;
  // A script can outrun the watch that tells the webhook of the new control plane.
  await eventually(async () => (await sandbox.shell(`${patch} --dry-run=server`)).stdout.includes('Warning'));
  await show(patch, /Warning: .*spec\.type/);
  await show(`kubectl get ${service}`, /NodePort.*8091:30025/);
}

async function readiness() {
  chapter('A cluster turns ready only when both of its load balancers are active');
  await simulator('PATCH', 'settings', { holdNewLoadBalancers: true });
  await show('kubectl apply -f cluster.yaml -f machines.yaml -o name', /alder-cp-2/);
  say('The provider reports the addresses of the machines.');
  await show('kubectl apply --server-side --subresource=status -f machines.yaml > /dev/null', /^$/);
  await activate('alder-public');
  await show('kubectl get lbsync', /alder +own +False .* 1\/2/, { wait: true });
  const columns = 'PROVISIONED:.status.initialization.provisioned,ENDPOINT:.spec.controlPlaneEndpoint.host';
  const cluster = `kubectl get ibmpowervscluster alder -o custom-columns=${columns}`;
  await show(cluster, /\n(<none>|false) /);
  await activate('alder-private');
  await simulator('PATCH', 'settings', { holdNewLoadBalancers: false });
  await show('kubectl get lbsync', /alder +own +True +True .* 2\/2/, { wait: true });
  await show(cluster, /\ntrue +\S+\.cloud/, { wait: true });
}

async function selectors() {
  chapter('Port 22 reaches only the bootstrap machine, and follows its label');
  await showPort22('alder-cp-0', '192.168.10.10');
  await show('kubectl label ibmpowervsmachine alder-cp-1 role=bootstrap', /labeled/);
  await show('kubectl label ibmpowervsmachine alder-cp-0 role-', /unlabeled/);
  await showPort22('alder-cp-1', '192.168.10.11');
}

async function service() {
  chapter('A Service gets its hostname');
  await show('kubectl apply -f service.yaml', /shop created/);
  await show('kubectl get service shop', /LoadBalancer +\S+ +\S+\.cloud/, { wait: true });
}

async function customRule() {
  chapter("An organisation's own rule holds for every kind");
  await show('grep -A5 customRules policy-values.yaml', /require:/);
  const upgrade = 'helm upgrade lbwarden ../../charts/lbwarden -n lbwarden-system --reuse-values -f policy-values.yaml';
  await show(`${upgrade} > /dev/null`, /^$/);
  const bothDenied = /(denied the request: \[ssh-to-bootstrap-only\].*){2}/s;
  await show('kubectl apply --dry-run=server -f open-ssh.yaml', bothDenied, { fails: true, wait: true });
}

for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => sandbox.stop().then(() => process.exit(1)));
try {
  say('Starting a real Kubernetes API server with lbwarden, and a simulated IBM Cloud.');
  say('The first run also downloads the Kubernetes programs.');
  assert(await sandbox.ready, sandbox.output());
  for (const play of [denials, nodePort, readiness, selectors, service, customRule]) await play();
  chapter('Every step gave the expected result. `make sandbox` leaves the same set-up running for you to try.');
} catch (error) {
  console.error(colors.red(`\nThe demo failed: ${error.message}`));
  process.exitCode = 1;
} finally {
  await sandbox.stop();
}
