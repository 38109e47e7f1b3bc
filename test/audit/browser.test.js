/* global document, DOMParser */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import t from 'tap';
import { findOnPath } from '../../src/sandbox/run.ts';
import { audit, folderWith } from './cli.js';
import { BAD_OPERATOR, BOOTSTRAP, cluster, exceptionFor, machine, NO_MACHINE, yaml } from './objects.js';
import { awsOn443, hosted, IBM, node, service, syncOf } from './sources.js';

const executablePath =
  process.env.CHROMIUM_PATH ?? ['chromium', 'chromium-browser', 'google-chrome'].map(findOnPath).find(Boolean);
const options = { timeout: 300_000, skip: !executablePath && 'needs Chromium on PATH or in $CHROMIUM_PATH' };
t.setTimeout(600_000);

const browser =
  executablePath && (await chromium.launch({ executablePath, args: ['--host-resolver-rules=MAP * ~NOTFOUND'] }));
t.teardown(() => browser?.close());

/** The page of an audit of these files. The test fails if it logs an error or asks for anything. */
async function reportOf(t, files, ...args) {
  const cwd = folderWith(files);
  const path = join(cwd, 'report.html');
  writeFileSync(path, (await audit(['in', ...args, '-o', 'html'], { cwd })).stdout);
  const page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  page.on('pageerror', (error) => t.fail(error.message));
  page.on('console', (message) => t.fail(message.text()));
  page.on('request', (request) => request.isNavigationRequest() || t.fail(request.url()));
  await page.goto(pathToFileURL(path).href);
  return page;
}
const texts = (page, selector) => page.locator(selector).allTextContents();

t.test('totals, filters and pictures', options, async (t) => {
  const workers = Array.from({ length: 9 }, (_, index) => machine('good', `worker-${index}`));
  const good = [cluster('good', BOOTSTRAP), ...workers, machine('good', 'bootstrap'), machine('good', 'control-plane')];
  const others = [
    cluster('idle', BOOTSTRAP),
    machine('idle', 'worker'),
    cluster('old', BAD_OPERATOR),
    cluster('bad', BAD_OPERATOR),
  ];
  const files = { 'in/a.yaml': yaml(...good, ...others), 'policy.yaml': exceptionFor('old') };
  const page = await reportOf(t, files, '--policy', 'policy.yaml');
  const names = (section) => texts(page, `#${section} h3`).then((all) => all.join(' ').replaceAll('default/', ''));

  t.same(await texts(page, '#status, #totals dd'), ['Failed', '16', '1', '1', '1', '0']);
  t.equal(await names('findings'), 'bad idle old');
  t.equal(await names('sources'), 'bad idle old good');
  await page.getByLabel('Severity').selectOption('skipped');
  t.match(await texts(page, '.finding'), [/old.*Exception: ticket 7/]);
  await page.getByRole('button', { name: 'Clear' }).click();
  await page.locator('#findings h3', { hasText: 'bad' }).waitFor();
  await page.locator('#rules').getByRole('button', { name: NO_MACHINE }).click();
  t.same([await names('findings'), await names('sources')], ['idle', 'idle']);
  t.match(await texts(page, '.listener.warning'), [/22\/tcp.*0 of 1/s]);

  await page.getByLabel('Rule').selectOption('');
  await page.getByLabel('Search').fill('GOOD-boot');
  t.same([await names('findings'), await names('sources')], ['', 'good']);
  const traced = async (port) => {
    await page.locator('.listener', { hasText: `${port}/tcp` }).hover();
    return (await texts(page, '.backend.traced title')).map((title) => title.split('\n')[0]);
  };
  t.same(await traced(22), ['good-bootstrap']);
  t.same(await traced(6443), ['good-control-plane']);
  t.equal(await page.locator('.backend').count(), 8);
  await page.getByRole('button', { name: 'Show all 11 machines' }).click();
  t.equal(await page.locator('.backend.idle').count(), 9);
});

t.test('the table and the pictures show the desired state of every kind', options, async (t) => {
  const objects = [
    service('inner', { annotations: { [`${IBM}-ip-type`]: 'private' }, ranges: ['10.0.0.0/8'] }),
    node('n1', '10.0.0.1'),
    ...hosted('egret', ['192.0.2.0/24']),
    ...awsOn443('owned', 'nlb', 'lbwarden'),
    ...awsOn443('classic', 'classic'),
  ];
  const page = await reportOf(t, { 'in/a.yaml': yaml(...objects), 'p.yaml': exceptionFor('x') }, '--policy', 'p.yaml');
  t.match(await texts(page, '#listeners tbody tr'), [
    /^clusters-egret\/egret.*public443\/tcpAPI192\.0\.2\.0\/24/,
    /^default\/classic.*public443\/tcp/,
    /^default\/owned.*public6443\/tcp/,
    /^default\/inner.*private443\/tcp10\.0\.0\.0\/8n1/,
  ]);
  t.equal(await page.locator('.source').count(), 4, 'the hosted cluster counts once');
  const boxes = (name) => page.locator('.source', { hasText: name }).locator('g title').allTextContents();
  t.match((await boxes('default/owned')).join(), '\npublic,6443/tcp · API');
  t.match((await boxes('default/inner')).join(), /^n1\n10\.0\.0\.1,.*\nprivate,443\/tcp/);
  t.match((await boxes('egret')).join(), 'oauthserver.egret.example.com\nSNI route to oauth-openshift');
  t.match(await texts(page, '#exceptions tbody tr'), [/name=x.*ticket 7Neverunused in this audit/]);
  await page.getByLabel('Search').fill('private 443');
  t.match(await texts(page, '#listeners h2'), ['1 that match, out of 4']);
});

t.test('with --cloud the table and the pictures show what was observed', options, async (t) => {
  const web = service('web', { ranges: ['10.0.0.0/8'] });
  const sync = syncOf(web, [{ slot: 'main', listeners: [{ port: 443 }, { port: 22, stray: true }] }]);
  const page = await reportOf(t, { 'in/a.yaml': yaml(web, sync, service('unseen')) }, '--cloud');
  t.match(await texts(page, '#listeners tbody tr'), [
    /unseen.*unknownno observation$/,
    /443\/tcp10\.0\.0\.0\/8.*0\.0\.0\.0\/0serving, 2 healthy$/,
    /22\/tcpnot in the spec.*stray/,
  ]);
  t.match(await texts(page, '.listener.warning'), [/22\/tcp.*stray/s]);
});

t.test("users' text stays text in the page and in XML", options, async (t) => {
  const odd = `</script><!--<i id=odd>&amp;"'$&{{data}}]]>\uFFFF`;
  const files = {
    'in/<i id=odd>.yaml': yaml(cluster(odd, { matchLabels: { [odd]: odd } }), machine(odd, odd)),
    'in/<i>.json': '{"kind": "IBMPowerVSCluster",',
    'in/<i>.yml': '{',
  };
  const page = await reportOf(t, files, '--warn-only');
  t.same(await texts(page, '#modes'), ['every error only warns']);
  t.same(await texts(page, '#status, #sources h3'), ['Incomplete', `default/${odd}`]);
  t.match(await texts(page, '#problems li'), ['in/<i>.json:1']);
  t.match(await texts(page, '#notes li'), ['in/<i>.yml:1']);
  t.equal(await page.locator('i').count(), 0);

  const { stdout } = await audit(['in', '-o', 'junit'], { cwd: folderWith(files) });
  const blank = await browser.newPage();
  const parsed = await blank.evaluate((xml) => {
    const root = new DOMParser().parseFromString(xml, 'text/xml');
    return [root.querySelector('parsererror')?.textContent, root.querySelector('testcase')?.getAttribute('classname')];
  }, stdout);
  t.same(parsed, [undefined, `IBMPowerVSCluster default/${odd.replace('\uFFFF', '\uFFFD')}`]);
});

t.test('a fleet is drawn a page at a time, and all of it can be searched', options, async (t) => {
  const items = Array.from({ length: 10_000 }, (_, index) => cluster(`c${index}`, BAD_OPERATOR));
  const page = await reportOf(t, { 'in/a.json': JSON.stringify({ kind: 'List', items }) });
  t.ok((await page.evaluate(() => document.querySelectorAll('*').length)) < 2000);
  await page.locator('#findings').getByRole('button', { name: 'Next' }).click();
  t.same(await texts(page, '#findings h2'), ['Findings 21–40 of 10,000']);
  await page.getByLabel('Search').fill('c9999');
  t.same(await texts(page, 'h3'), ['default/c9999', 'default/c9999']);
});
