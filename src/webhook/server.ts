import { once } from 'node:events';
import type { RequestListener } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { listen, type Endpoint } from '../telemetry/listen.ts';
import type { KeyPair } from './certificates/key-pair.ts';

/** The API server keeps an idle connection for 90 s, and does not repeat a POST that meets a closing socket. */
const KEEP_ALIVE_MS = 120_000;
/** After the delay, how long a review in flight may still take. */
const LAST_REPLY_MS = 5_000;

/** The HTTPS side of the webhook: a certificate that can change, long-lived connections and an orderly end. */
export class AdmissionServer {
  readonly #server: Server;
  /** Node's own `closeAllConnections` misses those that are still in the TLS handshake. */
  readonly #sockets = new Set<Duplex>();
  #draining = false;

  constructor(listener: RequestListener) {
    // The API server may open a connection and use it much later, so the wait for a first request is as long.
    const limits = { keepAliveTimeout: KEEP_ALIVE_MS, headersTimeout: KEEP_ALIVE_MS, requestTimeout: KEEP_ALIVE_MS };
    this.#server = createServer(limits, (request, response) => {
      if (this.#draining) response.setHeader('connection', 'close');
      listener(request, response);
    });
    this.#server.on('connection', (socket: Duplex) => {
      this.#sockets.add(socket.once('close', () => this.#sockets.delete(socket)));
    });
  }

  /** For new connections. Open ones go on undisturbed. */
  present({ cert, key }: KeyPair): void {
    this.#server.setSecureContext({ cert, key });
  }

  listen(endpoint: Endpoint): Promise<number> {
    return listen(this.#server, endpoint);
  }

  /**
   * The API server goes on using its connections to a pod that has left the Service. So for `delayMs` every reply asks
   * it to hang up, and only then does the port close.
   */
  async drain(delayMs: number): Promise<void> {
    this.#draining = true;
    await sleep(delayMs);
    const force = setTimeout(() => {
      for (const socket of this.#sockets) socket.destroy();
    }, LAST_REPLY_MS);
    await once(this.#server.close(), 'close');
    clearTimeout(force);
  }
}
