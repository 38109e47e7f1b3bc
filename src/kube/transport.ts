import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError } from './client.ts';
import type { Access, Credentials } from './credentials.ts';

/** Enough to ride out a burst of throttling. Longer trouble is for the caller's own backoff. */
const ATTEMPTS = 4;
/** A proxy's error page can be of any length. */
const MAX_ERROR_TEXT = 300;

export interface Call {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  headers: Record<string, string>;
  body?: string;
  signal: AbortSignal;
}

/** Resolves with the stream of a 2xx reply, and throws an ApiError for any other. */
export type Transport = (call: Call) => Promise<IncomingMessage>;

class StaleConnection extends Error {}

/** Repeats a call only where that is harmless: the server turned it away unread, or it is a read. */
export function createTransport(server: string, credentials: Credentials): Transport {
  const base = server.replace(/\/+$/, '');
  return async (call) => {
    for (let attempt = 1; ; attempt++) {
      const last = attempt === ATTEMPTS;
      let response: IncomingMessage;
      try {
        response = await send(base, call, await credentials.current());
      } catch (error) {
        if (error instanceof StaleConnection && !last) continue;
        throw error;
      }
      const status = response.statusCode ?? 0;
      if (status >= 200 && status < 300) return response;
      const refusal = new ApiError(status, reasonOf(status, await text(response)));
      if (status === 401 && attempt === 1) credentials.expire();
      else if (status === 429 && !last) {
        await sleep(1000 * (Number(response.headers['retry-after']) || 1), undefined, { signal: call.signal });
      } else throw refusal;
    }
  };
}

function send(base: string, call: Call, { agent, auth, headers }: Access): Promise<IncomingMessage> {
  const { method, signal } = call;
  const length = call.body === undefined ? {} : { 'content-length': Buffer.byteLength(call.body) };
  const options = { method, agent, auth, signal, headers: { ...headers, ...call.headers, ...length } };
  return new Promise((resolve, reject) => {
    const request = (base.startsWith('http:') ? httpRequest : httpsRequest)(base + call.path, options, resolve);
    request.on('error', (error: NodeJS.ErrnoException) => {
      const stale = request.reusedSocket && error.code === 'ECONNRESET' && method === 'GET';
      // When every address of a name refuses, Node's error has a code and no message.
      const message = `no answer from the API server at ${base}: ${error.message || String(error.code)}`;
      reject(new (stale ? StaleConnection : Error)(message, { cause: error }));
    });
    request.end(call.body);
  });
}

function reasonOf(status: number, body: string): string {
  try {
    const { message } = JSON.parse(body) as { message?: unknown };
    if (typeof message === 'string') return message;
  } catch {
    // Not a Status: a proxy answered, or the path is unknown.
  }
  return `the API server answered ${status}: ${body.slice(0, MAX_ERROR_TEXT).trim()}`;
}
