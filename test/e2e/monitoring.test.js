import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { run } from '../../src/sandbox/run.ts';
import { EVERYTHING_ON, render } from '../chart/render.js';
import { eventually } from '../support/eventually.js';
import { createDemoObjects, demoObjects } from '../support/examples.js';
import { samples } from '../support/metrics.js';
import { sandbox } from '../support/sandbox.js';
import { scratchFolder } from '../support/scratch.js';
import { tool } from '../support/tools.js';
import { sendBroken } from './traffic.js';

const box = await sandbox(t);
const chart = await render(EVERYTHING_ON);
const { groups } = chart.all('PrometheusRule')[0].spec;
const alerts = groups.flatMap(({ rules }) => rules);
const { panels } = JSON.parse(chart.named('ConfigMap', 'lbwarden-dashboard').data['lbwarden.json']);
const panelQueries = panels.flatMap(({ targets }) => targets.map(({ expr }) => expr.replace('$__rate_interval', '5m')));

t.test('alerts and panels are valid, and each alert has an answer', async (t) => {
  const ruleFile = join(scratchFolder(), 'rules.json');
  const recorded = panelQueries.map((expr, index) => ({ record: `panel_${index}`, expr }));
  writeFileSync(ruleFile, JSON.stringify({ groups: [...groups, { name: 'dashboard', rules: recorded }] }));
  t.match(
    await run(await tool('promtool'), ['check', 'rules', ruleFile], { env: {} }),
    /SUCCESS/,
    'every query is PromQL',
  );

  for (const { alert } of alerts)
    t.match(readFileSync('docs/runbook.md', 'utf8'), alert, `the runbook answers ${alert}`);
});

t.test('they use only series that exist', async (t) => {
  // Series appear with use: a sync, a denial, calls that fail open and closed, and a stored fault.
  await createDemoObjects(box.api, 'cluster');
  const [webhook] = box.webhooks();
  await webhook.daemon.stop('SIGKILL');
  await sendBroken(box.api);
  const sctp = demoObjects('service')[1];
  sctp.spec.ports[0].protocol = 'SCTP';
  await box.api.create(sctp);
  await webhook.daemon.start();
  await eventually(() => webhook.ready);
  await sendBroken(box.api);

  const jobs = chart
    .all('Service')
    .map(({ metadata }) => metadata.labels[chart.all('ServiceMonitor')[0].spec.jobLabel]);
  async function scrape() {
    const own = await Promise.all([webhook, ...box.agents()].map((replica) => replica.metrics()));
    // Prometheus itself makes `up`, and the label `job`.
    const up = jobs.filter(Boolean).map((job) => `up{job="${job}"} 1`);
    return [...own, ...up, (await box.api.request('GET', '/metrics')).body].join('\n');
  }

  /** Whether a series has the query's metric, the labels that it groups by, and the values that it asks for. */
  function hasSeries(text, query) {
    const [, metric, matchers = ''] = /\b(up|lbwarden_\w+|apiserver_\w+)\b(?:\{(.*?)\})?/s.exec(query);
    const grouped = (/by \((.*?)\)/.exec(query)?.[1].split(', ') ?? []).filter((label) => label !== 'job');
    const wanted = [...matchers.matchAll(/(\w+)=(~?)"(.*?)"/g)];
    const series = samples(text, metric);
    const matches = ({ labels }) =>
      wanted.every(([, name, isPattern, value]) =>
        isPattern ? new RegExp(`^${value}$`).test(labels[name]) : labels[name] === value,
      );
    return series.some((each) => grouped.every((label) => label in each.labels) && matches(each));
  }

  await eventually(async () => (await box.simulator('GET', '/sim/state')).load_balancers.length === 2);
  await box.simulator('PATCH', '/sim/settings', { rates: { serverError: 1 } });
  let missing = [...alerts.map(({ expr }) => expr), ...panelQueries];
  await eventually(async () => {
    const text = await scrape();
    missing = missing.filter((query) => !hasSeries(text, query));
    return missing.length === 0;
  }).catch(() => undefined);
  t.strictSame(missing, [], 'the live processes export every metric and label that an alert or a panel uses');
});
