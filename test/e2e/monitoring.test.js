// A real Prometheus loads the chart's alerts, and scrapes the sandbox's webhook, agent and API server.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { Daemon } from '../../src/sandbox/daemon.ts';
import { freePort } from '../../src/sandbox/ports.ts';
import { answersOk } from '../../src/sandbox/probe.ts';
import { EVERYTHING_ON, render } from '../chart/render.js';
import { eventually } from '../support/eventually.js';
import { createDemoObjects, demoObjects } from '../support/examples.js';
import { sandbox } from '../support/sandbox.js';
import { scratchFolder } from '../support/scratch.js';
import { tool } from '../support/tools.js';
import { sendBroken } from './traffic.js';

const chart = await render(EVERYTHING_ON);
const { groups } = chart.all('PrometheusRule')[0].spec;
const alerts = groups.flatMap(({ rules }) => rules);
const { panels } = JSON.parse(chart.named('ConfigMap', 'lbwarden-dashboard').data['lbwarden.json']);
const panelQueries = panels.flatMap(({ targets }) => targets.map(({ expr }) => expr.replace('$__rate_interval', '5m')));

const box = await sandbox(t);
const [webhook] = box.webhooks();
const address = `127.0.0.1:${await freePort()}`;

/** What the Prometheus Operator would make of the ServiceMonitor and its Services. */
function scrapeConfigs() {
  const { jobLabel, endpoints } = chart.all('ServiceMonitor')[0].spec;
  const own = [webhook, ...box.agents()].map(({ component, ports }) => ({
    job_name: chart.named('Service', `lbwarden-${component}-metrics`).metadata.labels[jobLabel],
    honor_labels: endpoints[0].honorLabels,
    static_configs: [{ targets: [`127.0.0.1:${ports.metrics}`] }],
  }));
  const access = { scheme: 'https', bearer_token: box.token, tls_config: { ca_file: box.caFile } };
  const apiServer = {
    job_name: 'apiserver',
    scrape_interval: '5s',
    static_configs: [{ targets: [new URL(box.url).host] }],
  };
  return [...own, { ...apiServer, ...access }];
}

async function startPrometheus() {
  const dir = scratchFolder();
  const global = { scrape_interval: '2s', evaluation_interval: '1s' };
  writeFileSync(join(dir, 'rules.json'), JSON.stringify({ groups }));
  writeFileSync(
    join(dir, 'config.json'),
    JSON.stringify({ global, rule_files: ['rules.json'], scrape_configs: scrapeConfigs() }),
  );
  const daemon = new Daemon({
    name: 'prometheus',
    program: await tool('prometheus'),
    args: [`--config.file=${dir}/config.json`, `--storage.tsdb.path=${dir}/data`, `--web.listen-address=${address}`],
    env: {},
    logFile: join(dir, 'log'),
    probe: () => answersOk(`http://${address}/-/ready`),
  });
  await daemon.start();
  return daemon;
}

async function ask(path, parameters) {
  const { data, error } = await (
    await fetch(`http://${address}/api/v1/${path}?${new URLSearchParams(parameters)}`)
  ).json();
  if (error) throw new Error(error);
  return data;
}

const activeAlerts = async () => (await ask('alerts')).alerts.map(({ labels }) => labels.alertname);
const alertRises = (name) => eventually(async () => (await activeAlerts()).includes(name), { what: name });

/** Whether a series matches the query's selector and has the labels that the query groups by. */
async function hasSeries(query) {
  const [selector] = /\b(up|lbwarden_\w+|apiserver_\w+)\b(\{.*?\})?/s.exec(query);
  const grouped = /by \((.*?)\)/.exec(query)?.[1].split(', ') ?? [];
  const series = await ask('series', { 'match[]': selector });
  return series.some((labels) => grouped.every((label) => label in labels));
}

t.test('alerts and panels work on live metrics', async (t) => {
  const prometheus = await startPrometheus();
  t.teardown(() => prometheus.stop('SIGKILL'));
  await createDemoObjects(box.api, 'cluster');
  await eventually(async () => (await box.api.get(demoObjects('cluster')[1])).status?.initialization?.provisioned);
  const ofSource = async (name) =>
    (await ask('alerts')).alerts.filter(({ labels }) => labels.name === name).map(({ labels }) => labels.alertname);
  await alertRises('LbwardenNotServing');
  t.notMatch((await ofSource('alder')).join(), /ServingStopped/, 'a cluster that has no machine yet is no outage');

  const machines = demoObjects('machines').filter(({ status }) => status?.addresses);
  const setHealth = (health) =>
    Promise.all(
      machines.map(({ status }) =>
        box.simulator('PUT', '/sim/health', { target: status.addresses[0].address, health }),
      ),
    );
  const allClear = (what) => eventually(async () => (await activeAlerts()).length === 0, { what });
  await createDemoObjects(box.api, 'machines');
  await allClear('a healthy install to raise no alert');
  await setHealth('faulted');
  await alertRises('LbwardenServingStopped');
  t.notMatch(
    (await ofSource('alder')).join(),
    /NotReady/,
    'faulted members are an outage behind active load balancers',
  );
  await setHealth('ok');
  await allClear('the alerts to end with the outage');

  await sendBroken(box.api);
  await eventually(() => hasSeries('lbwarden_admission_findings_total'));

  await webhook.daemon.stop('SIGKILL');
  await alertRises('LbwardenWebhookDown');
  const [, broken] = demoObjects('service');
  broken.spec.ports[0].protocol = 'SCTP';
  await box.api.create(broken);
  await alertRises('LbwardenAuditErrors');
  await box.simulator('PATCH', '/sim/settings', { rates: { serverError: 1 } });
  await eventually(
    async () => (await sendBroken(box.api)) && (await activeAlerts()).includes('LbwardenWebhookFailingClosed'),
  );
  await alertRises('LbwardenWebhookFailingOpen');
  await alertRises('LbwardenSyncFailing');

  for (const query of [...alerts.map(({ expr }) => expr), ...panelQueries]) {
    await ask('query', { query });
    t.ok(await hasSeries(query), query);
  }
});

t.test('the runbook answers each alert', async (t) => {
  for (const { alert } of alerts) t.match(readFileSync('docs/guides/runbook.md', 'utf8'), `| \`${alert}\` |`);
});
