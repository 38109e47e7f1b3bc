import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https, { type RequestOptions } from 'node:https';
import { text } from 'node:stream/consumers';

/** A probe that hangs is given up and sent again. */
const PROBE_TIMEOUT_MS = 15_000;

/** The body of a GET that is answered with 200. Uses a connection of its own, so never a proxy. */
export async function readUrl(url: string, options: RequestOptions = {}): Promise<string | undefined> {
  const { get } = url.startsWith('https:') ? https : http;
  const request = get(url, { ...options, agent: false, signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) });
  request.on('error', () => undefined);
  try {
    const [reply] = (await once(request, 'response')) as [IncomingMessage];
    const body = await text(reply);
    return reply.statusCode === 200 ? body : undefined;
  } catch {
    return undefined;
  }
}

export async function answersOk(url: string, options?: RequestOptions): Promise<boolean> {
  return (await readUrl(url, options)) !== undefined;
}
