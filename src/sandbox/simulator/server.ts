import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import getRawBody from 'raw-body';
import { messageOf } from '../../model/text.ts';
import { handleControl } from './controls.ts';
import { errorReply, type Reply } from './message.ts';
import { Refusal } from './refusal.ts';
import { Simulator, type SimulatorOptions } from './simulator.ts';

/** A create call at IBM's quotas is about 30 kB. */
const MAX_BODY_BYTES = 2 ** 20;

export interface RunningSimulator {
  /** IAM is at this URL, the VPC API at /v1 below it, Resource Manager at /v2 and the controls at /sim. */
  url: string;
  simulator: Simulator;
  close(): Promise<void>;
}

async function answer(simulator: Simulator, request: IncomingMessage): Promise<Reply> {
  const { method = 'GET', url: path = '/', headers } = request;
  try {
    const body = await getRawBody(request, {
      limit: MAX_BODY_BYTES,
      length: headers['content-length'],
      encoding: true,
    });
    if (path.startsWith('/sim/')) return handleControl(simulator, { method, path, body });
    const reply = simulator.handle({ method, path, headers, body });
    const { latencyMs } = simulator.settings;
    // The wait follows the effect, so that a client which gives up early has still written.
    if (latencyMs > 0) await sleep(latencyMs, undefined, { ref: false });
    return reply;
  } catch (error) {
    request.resume();
    const { status = 500 } = error as { status?: number };
    return errorReply(new Refusal(status, 'simulator_error', messageOf(error)), 'none');
  }
}

function send({ status, headers, body, silence }: Reply, response: ServerResponse): void {
  if (silence === 'reset') response.destroy();
  if (!silence) response.writeHead(status, headers).end(typeof body === 'object' ? JSON.stringify(body) : body);
}

export async function startSimulator({
  port = 0,
  ...options
}: SimulatorOptions & { port?: number } = {}): Promise<RunningSimulator> {
  const simulator = new Simulator(options);
  const server = createServer((request, response) => {
    void answer(simulator, request).then((reply) => send(reply, response));
  });
  // Closing idle connections would race with clients that reuse them, a fault that nobody asked for.
  server.keepAliveTimeout = 0;
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    simulator,
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}
