import type { Agent, OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { isDeepStrictEqual } from 'node:util';
import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';

/** Asking the library reads files and may run a plugin, so an answer serves for a while. A 401 ends that early. */
const REUSE_MS = 30_000;
/** Below the API server's 90 s, so that no write meets a socket that the server is closing. */
const IDLE_SOCKET_MS = 60_000;

export interface Access {
  agent: Agent;
  headers: OutgoingHttpHeaders;
  auth: string | undefined;
}

/** The current credentials, with one pool of kept-alive connections for as long as the TLS material stays the same. */
export class Credentials {
  #latest: { access: Promise<Access>; until: number } | undefined;
  #pool: { agent: Agent; material: unknown[] } | undefined;

  constructor(private readonly config: KubeConfig) {}

  current(): Promise<Access> {
    if (this.#latest && performance.now() < this.#latest.until) return this.#latest.access;
    // No deadline until it is answered: a plugin may be waiting for a person to log in.
    const latest = { access: this.#ask(), until: Infinity };
    this.#latest = latest;
    latest.access.then(
      () => (latest.until = performance.now() + REUSE_MS),
      () => (latest.until = 0),
    );
    return latest.access;
  }

  expire(): void {
    if (this.#latest?.until !== Infinity) this.#latest = undefined;
  }

  async #ask(): Promise<Access> {
    const options: RequestOptions = { timeout: IDLE_SOCKET_MS };
    await this.config.applyToHTTPSOptions(options);
    const material = [options.ca, options.cert, options.key];
    if (!this.#pool || !isDeepStrictEqual(this.#pool.material, material)) {
      // The library picks the kind of agent (direct or through a proxy), but makes each for a single request.
      // Node would name its pool by the text of the certificates, several times for each request.
      const agent = Object.assign(options.agent as Agent, { keepAlive: true, getName: () => 'api-server' });
      this.#pool = { agent, material };
    }
    const headers = (options.headers ?? {}) as OutgoingHttpHeaders;
    // A token file may end in a newline.
    if (typeof headers.Authorization === 'string') headers.Authorization = headers.Authorization.trim();
    return { agent: this.#pool.agent, headers, auth: options.auth ?? undefined };
  }
}
