// Credentials, endpoints, tokens and the proxy, through the real SDK and sockets.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import t from 'tap';
import { openClouds } from '../../src/agent/clouds.ts';
import { defaultEndpoints, vpcUrl } from '../../src/cloud/ibm/endpoints.ts';
import { startSimulator } from '../../src/sandbox/simulator/server.ts';
import { ibmCloud } from '../agent/support/ibm-cloud.js';
import { scratchFolder } from '../support/scratch.js';

const { url, simulator, close } = await startSimulator({ lockMs: 0, quotas: { loadBalancers: 500 } });
t.teardown(close);
const folder = scratchFolder();
const PLACEMENT = { subnets: [{ name: 'sandbox-subnet-1' }], securityGroups: [], resourceGroup: { name: 'default' } };

/** The driver that an agent with just this environment would have. */
async function driverWith(env, overrides) {
  for (const name of Object.keys(process.env)) if (/^IBM|_proxy$/i.test(name)) delete process.env[name];
  Object.assign(process.env, { HOME: folder }, env);
  const ibmOverrides = { iam: url, vpc: `${url}/v1`, resourceManager: url, ...overrides };
  return (await openClouds({ ibmNetwork: 'public', ibmOverrides, aws: false }, () => () => {}))('ibm', 'us-south');
}
const file = (name, content) => (writeFileSync(join(folder, name), content), join(folder, name));
const works = async (t, driver) =>
  t.match(await driver.locate(PLACEMENT), { vpcId: 'sandbox-vpc', resourceGroupId: /./ });

t.test('an API key works, also with the newline that `echo` leaves', async (t) => {
  simulator.configure({ rejectedApiKeys: ['key\n'] });
  await works(t, await driverWith({ IBMCLOUD_APIKEY: 'key\n' }));
});

t.test("the provider's file works as saved on Windows, and a rotated key needs no restart", async (t) => {
  const content = (key) => `IBMCLOUD_AUTH_TYPE=iam\r\nIBMCLOUD_APIKEY=${key}\r\nIBMCLOUD_AUTH_URL=${url}\r\n`;
  const driver = await driverWith({ IBM_CREDENTIALS_FILE: file('creds.env', content('old')) }, { iam: undefined });
  await works(t, driver);
  simulator.configure({ rejectedApiKeys: ['old'] });
  simulator.revokeTokens();
  await t.rejects(driver.get('r006-x'), { kind: 'unavailable', message: /IAM gave no token \(HTTP 400 BXNIM0415E\)$/ });
  file('creds.env', content('new'));
  t.equal(await driver.get('r006-x'), undefined);
});

t.test('a trusted profile works', async (t) => {
  const env = {
    IBMCLOUD_AUTH_TYPE: 'container',
    IBMCLOUD_IAM_PROFILE_ID: 'Profile-1',
    IBMCLOUD_CR_TOKEN_FILENAME: file('token', 'a.b.c'),
  };
  await works(t, await driverWith(env));
});

t.test('with no key and no profile there is no driver, whatever the type says', async (t) => {
  t.match(await driverWith({}), { reason: 'NoCredentials' });
  t.match(await driverWith({ IBMCLOUD_AUTH_TYPE: 'vpc', IBMCLOUD_APIKEY: ' ' }), { reason: 'NoCredentials' });
});

t.test('a revoked token is replaced without a failed call', async (t) => {
  const driver = await driverWith({ IBMCLOUD_APIKEY: 'key' });
  await driver.get('r006-x');
  simulator.revokeTokens();
  t.equal(await driver.get('r006-x'), undefined);
});

t.test('a region is one DNS label, and an id one path segment', async (t) => {
  t.equal(vpcUrl(defaultEndpoints('private'), 'eu-de'), 'https://eu-de.private.iaas.cloud.ibm.com/v1');
  t.equal(vpcUrl(defaultEndpoints('public'), 'us-south'), 'https://us-south.iaas.cloud.ibm.com/v1');
  for (const region of ['', 'us-south.example.com/', 'x@us-south', 'us-south\n', 'US-SOUTH']) {
    t.throws(() => vpcUrl(defaultEndpoints('public'), region), /is not an IBM Cloud VPC region/);
  }
  const driver = await driverWith({ IBMCLOUD_APIKEY: 'key' });
  simulator.clearRequests();
  for (const id of ['..', '../subnets', 'a?b', '']) t.equal(await driver.get(id), undefined);
  t.same(simulator.requests(), []);
});

t.test('a search reads every page', async (t) => {
  const cloud = ibmCloud({ simulatorUrl: url });
  for (let n = 0; n < 205; n++) {
    await cloud.call('POST', '/load_balancers', {
      name: `lb-${n}`,
      is_public: true,
      subnets: [{ id: 'sandbox-subnet-1' }],
    });
  }
  const driver = await driverWith({ IBMCLOUD_APIKEY: 'key' });
  const site = await driver.locate(PLACEMENT);
  for (const name of ['lb-0', 'lb-204']) t.match(await driver.findRival({ name, vpcId: site.vpcId }, 0), { name });
  t.notOk(await driver.findRival({ name: 'lb-0', vpcId: 'another' }, 0), 'a name is taken only in its VPC');
});

t.test("a gateway's error page is a failed read", async (t) => {
  const driver = await driverWith({ IBMCLOUD_APIKEY: 'key' });
  simulator.configure({ rates: { nonJsonError: 1 } });
  t.teardown(() => simulator.configure({ rates: { nonJsonError: 0 } }));
  await t.rejects(driver.findMarked('lbwarden-', 0), { kind: 'unavailable' });
});

t.test('HTTPS_PROXY is asked for a tunnel, and sees no credential', async (t) => {
  const seen = [];
  const proxy = createServer((request, response) => (seen.push(request.method), response.end()));
  proxy.on(
    'connect',
    (request, socket) => (seen.push(`CONNECT ${request.url}`), socket.end('HTTP/1.1 403 No\r\n\r\n')),
  );
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => proxy.close());
  const env = { IBMCLOUD_APIKEY: 'key', HTTPS_PROXY: `http://127.0.0.1:${proxy.address().port}` };
  const driver = await driverWith(env, { iam: `https://127.0.0.1:${proxy.address().port}` });
  await t.rejects(driver.get('r006-x'), { kind: 'unavailable' });
  t.same(seen, [`CONNECT 127.0.0.1:${proxy.address().port}`]);
});
