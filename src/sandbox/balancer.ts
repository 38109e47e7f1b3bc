import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { freePort, LOOPBACK } from './ports.ts';

export interface Balancer {
  port: number;
  close: () => void;
}

/** Stands in for a Service: hands each new connection to the next ready port, and never moves or retries one. */
export async function startBalancer(readyPorts: () => number[]): Promise<Balancer> {
  const sockets = new Set<Socket>();
  let turn = 0;
  const server = createServer({ noDelay: true }, (client) => {
    const ports = readyPorts();
    const port = ports[turn++ % ports.length];
    if (port === undefined) return void client.resetAndDestroy();
    const backend = connect({ host: LOOPBACK, port, noDelay: true });
    for (const [from, to] of [
      [client, backend],
      [backend, client],
    ] as const) {
      sockets.add(from);
      from.on('error', () => to.destroy()).on('close', () => sockets.delete(from));
      from.pipe(to);
    }
  });
  const port = await freePort();
  await once(server.listen(port, LOOPBACK), 'listening');
  return {
    port,
    close: () => {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
