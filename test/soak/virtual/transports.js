// Two ways from the IBM driver to the simulator's core. Neither opens a socket.
import { createRequire } from 'node:module';
import { createTransport } from '../../../src/cloud/ibm/transport.ts';

/** That of the real transport. */
const TIMEOUT_MS = 90_000;
export const API_KEY = 'soak-key-that-must-stay-secret';
/** No HTTP client can dial this scheme. */
const SCHEME = 'simulator:';

const axios = createRequire(import.meta.resolve('ibm-cloud-sdk-core'))('axios');
const wires = new Map();
process.env.IBMCLOUD_APIKEY = API_KEY;

// The SDK's HTTP client takes its adapter from these defaults.
axios.defaults.adapter = async (config) => {
  const { host, pathname, search } = new URL(axios.getUri(config));
  const request = {
    method: config.method.toUpperCase(),
    path: pathname + search,
    headers: config.headers.toJSON(),
    body: config.data,
  };
  const reply = await wires
    .get(host)(request)
    .catch((error) => {
      throw new axios.AxiosError(error.message, 'ECONNRESET', config, {});
    });
  const response = {
    status: reply.status,
    statusText: '',
    headers: reply.headers,
    data: reply.body,
    config,
    request: {},
  };
  if (reply.status >= 300) throw new axios.AxiosError('Request failed', 'ERR_BAD_RESPONSE', config, {}, response);
  return response;
};

/** A stand-in for the SDK that is many times faster. */
function plainTransport(wire, leading) {
  let token;
  async function authorization() {
    const body = `grant_type=urn:ibm:params:oauth:grant-type:apikey&apikey=${API_KEY}&response_type=cloud_iam`;
    token ??= (
      await wire({
        method: 'POST',
        path: '/identity/token',
        headers: { 'content-type': 'application/x-www-form-urlencoded' },
        body,
      })
    ).body.access_token;
    if (!token) throw new Error('IAM gave no token');
    return token;
  }
  return {
    accountId: async () => JSON.parse(Buffer.from((await authorization()).split('.')[1], 'base64url')).account.bss,
    async send(request) {
      const { method, url, query, headers, body } = request;
      const path = `${url}?${new URLSearchParams(query)}`;
      const signed = { ...headers, authorization: `Bearer ${await authorization()}` };
      leading.throwIfAborted();
      const reply = await wire({ method, path, headers: signed, body: body && JSON.stringify(body) });
      if (reply.status !== 401) return reply;
      token = undefined;
      return this.send(request);
    },
  };
}

/** With `throughSdk`, it is the product's own transport, with the SDK's token logic. */
export function connectCloud({ recorder, throughSdk, injected }, { connection, name, leading }) {
  async function wire(request) {
    if (connection.alive && leading.aborted && request.method !== 'GET' && request.path.startsWith('/v1/'))
      recorder.violations.push(`${name} writes after it lost the Lease: ${request.method} ${request.path}`);
    const reply = await connection.call(
      {
        write: request.method !== 'GET',
        timeoutMs: TIMEOUT_MS,
        label: `${request.method} ${request.path}`,
        latencyMs: injected.cloudLatencyMs,
      },
      (arrival) => {
        const answer = recorder.agentCall(request, { ...arrival, writer: name });
        recorder.review();
        return answer;
      },
    );
    if (reply.status === 0) throw new Error('connection reset');
    return reply;
  }
  wires.set(name, wire);
  const base = throughSdk ? `${SCHEME}//${name}` : '';
  return {
    transport: throughSdk ? createTransport(base, leading) : plainTransport(wire, leading),
    endpoints: { iam: base, vpc: `${base}/v1`, resourceManager: base },
  };
}
