import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { Agent, request } from 'node:https';
import { join } from 'node:path';
import { scratchFolder } from '../support/scratch.js';

/** A kubeconfig file for one server and user. */
export function writeKubeconfig(cluster, user = {}, name = 'test') {
  const file = join(scratchFolder(), 'kubeconfig');
  const config = {
    'current-context': name,
    clusters: [{ name, cluster }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name } }],
  };
  writeFileSync(file, JSON.stringify(config));
  return file;
}

export const isWatch = (call) => call.url.includes('watch=true');

export function replyStatus(response, code, headers) {
  response.writeHead(code, headers).end(JSON.stringify({ kind: 'Status', code, message: `injected ${code}` }));
  return true;
}

/**
 * A loopback proxy in front of a real API server, for faults. `intercept(call, response)` takes a call over by
 * returning true. `calls` lists every call, and `connections` counts those accepted.
 */
export async function apiProxy(t, { url, caFile, token }) {
  const agent = new Agent({ keepAlive: true, ca: readFileSync(caFile) });
  const watches = new Map();
  const server = createServer((call, response) => {
    proxy.calls.push({ method: call.method, url: call.url, headers: call.headers, at: performance.now() });
    if (proxy.intercept?.(call, response)) return;
    const headers = { ...call.headers, host: new URL(url).host, authorization: `Bearer ${token}` };
    const upstream = request(url + call.url, { method: call.method, headers, agent }, (reply) => {
      response.writeHead(reply.statusCode, reply.headers).flushHeaders();
      reply.on('error', () => response.destroy()).pipe(response);
      if (isWatch(call)) watches.set(response, reply);
    });
    response.on('close', () => {
      watches.delete(response);
      if (!response.writableFinished) upstream.destroy();
    });
    call.pipe(upstream.on('error', () => response.destroy()));
  });
  server.keepAliveTimeout = 0;
  await once(server.on('connection', () => proxy.connections++).listen(0, '127.0.0.1'), 'listening');
  const address = { server: `http://127.0.0.1:${server.address().port}`, 'insecure-skip-tls-verify': true };
  const proxy = {
    address,
    kubeconfig: writeKubeconfig(address),
    calls: [],
    connections: 0,
    intercept: undefined,
    openWatches: () => watches.size,
    reset: () => server.closeAllConnections(),
    /** The open watches stay open, and deliver nothing more. */
    stallWatches: () => watches.forEach((reply, response) => reply.unpipe(response)),
  };
  t.teardown(() => {
    server.close().closeAllConnections();
    agent.destroy();
  });
  return proxy;
}
