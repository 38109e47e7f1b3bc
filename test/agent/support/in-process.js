// The real IBM driver on the simulator's core, with no socket between them.
import { IbmApi } from '../../../src/cloud/ibm/api.ts';
import { createIbmDriver } from '../../../src/cloud/ibm/driver.ts';
import { systemClock } from '../../../src/runtime/clock.ts';
import { Simulator } from '../../../src/sandbox/simulator/simulator.ts';
import { upstream } from '../../support/upstream.js';

export const ENDPOINTS = { iam: '', vpc: '/v1', resourceManager: '' };

/** With no lock time, each write is done by the next call. */
export function inProcessCloud(settings, clock = systemClock) {
  const schemaFile = upstream('reference/ibm-vpc-api.schema.json');
  const simulator = new Simulator({ lockMs: 0, schemaFile, ...settings });
  const driver = createIbmDriver(new IbmApi(transportTo(simulator), ENDPOINTS, 'us-south', () => {}), clock);
  // A test may replace one of its methods, so every caller gets this same driver.
  return { simulator, driver: Object.assign(driver, { as: () => driver }) };
}

export function transportTo(simulator) {
  const { body } = simulator.handle({
    method: 'POST',
    path: '/identity/token',
    headers: { 'content-type': 'application/x-www-form-urlencoded' },
    body: 'grant_type=urn:ibm:params:oauth:grant-type:apikey&apikey=test&response_type=cloud_iam',
  });
  return {
    accountId: async () => JSON.parse(Buffer.from(body.access_token.split('.')[1], 'base64url')).account.bss,
    async send({ method, url, query, headers, body: sent }) {
      const all = { ...headers, Authorization: `Bearer ${body.access_token}` };
      return simulator.handle({
        method,
        path: `${url}?${new URLSearchParams(query)}`,
        headers: all,
        body: sent && JSON.stringify(sent),
      });
    },
  };
}
