import { createServer, type ServerResponse } from 'node:http';
import type { Registry } from 'prom-client';
import { listen, type Endpoint } from './listen.ts';

export interface ProbeOptions extends Endpoint {
  registry: Registry;
  ready: () => boolean;
}

export interface Probes {
  port: number;
  close(): void;
}

/** Serves `/healthz`, `/readyz` and `/metrics` over plain HTTP. */
export async function serveProbes({ registry, ready, ...endpoint }: ProbeOptions): Promise<Probes> {
  const server = createServer((request, response) => {
    const path = request.url?.split('?')[0];
    if (path === '/metrics') {
      registry.metrics().then(
        (metrics) => reply(response, 200, metrics, registry.contentType),
        (error: unknown) => reply(response, 500, String(error)),
      );
    } else if (path === '/readyz' && !ready()) reply(response, 503, 'not ready\n');
    else if (path === '/readyz' || path === '/healthz') reply(response, 200, 'ok\n');
    else reply(response, 404, 'not found\n');
  });
  return {
    port: await listen(server, endpoint),
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

function reply(response: ServerResponse, status: number, body: string, type = 'text/plain; charset=utf-8'): void {
  response.writeHead(status, { 'content-type': type }).end(body);
}
