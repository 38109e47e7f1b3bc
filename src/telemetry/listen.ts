import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';

export interface Endpoint {
  /** Absent: every address, of both IP families. */
  address?: string;
  /** 0: any free port. */
  port: number;
}

/** Resolves with the port that the server got, and rejects when it is taken. */
export async function listen(server: Server, { address, port }: Endpoint): Promise<number> {
  await once(server.listen(port, address), 'listening');
  return (server.address() as AddressInfo).port;
}
