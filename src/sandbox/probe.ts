import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https, { type RequestOptions } from 'node:https';

/** A probe that hangs is given up and sent again. */
const PROBE_TIMEOUT_MS = 5000;

/** Whether a GET is answered with 200. Uses a connection of its own, so never a proxy. */
export async function answersOk(url: string, options: RequestOptions = {}): Promise<boolean> {
  const { get } = url.startsWith('https:') ? https : http;
  const request = get(url, { ...options, agent: false, signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) });
  const [reply] = (await once(request, 'response')) as [IncomingMessage];
  request.on('error', () => undefined);
  return reply.resume().statusCode === 200;
}
