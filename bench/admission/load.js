import { once } from 'node:events';
import { connect } from 'node:tls';
import { cpuSeconds } from '../support/process-usage.js';
import { median, percentile } from '../support/statistics.js';

/**
 * One kept-alive TLS connection that sends the same review again and again. It speaks just enough HTTP, as Node's own
 * client costs more than the servers that it would measure.
 */
async function openConnection({ port, ca, paths }, { webhook = 'validate', body }) {
  const head = [
    `POST ${paths[webhook]}?timeout=10s HTTP/1.1`,
    'Host: localhost',
    'Content-Type: application/json',
    `Content-Length: ${Buffer.byteLength(body)}`,
  ];
  const request = Buffer.from(`${head.join('\r\n')}\r\n\r\n${body}`);
  const socket = connect({ host: '127.0.0.1', port, ca, servername: 'localhost' }).setNoDelay().setEncoding('latin1');
  await once(socket, 'secureConnect');
  let received = '';
  let pending;
  socket
    .on('error', (error) => pending?.reject(error))
    .on('end', () => pending?.reject(new Error('connection closed')));
  socket.on('data', (chunk) => {
    received += chunk;
    const start = received.indexOf('\r\n\r\n') + 4;
    if (start < 4) return;
    const length = /content-length: (\d+)/i.exec(received)?.[1];
    if (!length || !received.startsWith('HTTP/1.1 200')) pending.reject(new Error(`unexpected reply: ${received}`));
    else if (received.length >= start + Number(length)) pending.resolve(received.slice(start));
  });
  const send = () =>
    new Promise((resolve, reject) => {
      received = '';
      pending = { resolve, reject };
      socket.write(request);
    });
  return { send, close: () => socket.destroy() };
}

/** Throws unless a server gives a sample its expected result, and names the sample's rule if it has one. */
export async function verify(server, sample) {
  const connection = await openConnection(server, sample);
  const { response } = JSON.parse(await connection.send().finally(connection.close));
  const passed = response.patch ? 'patched' : response.warnings?.length ? 'warned' : 'allowed';
  if (
    (response.allowed ? passed : 'denied') !== sample.expect ||
    (sample.rule && !response.status.message.includes(`[${sample.rule}]`))
  ) {
    throw new Error(`${server.name} should have ${sample.expect} "${sample.name}": ${JSON.stringify(response)}`);
  }
}

/** Keeps every connection busy for a time, or for a number of reviews. Each reply must allow or deny as the sample expects. */
export async function load(server, sample, { seconds = Infinity, reviews = Infinity, connections = 16 }) {
  const open = await Promise.all(Array.from({ length: connections }, () => openConnection(server, sample)));
  const expected = `"allowed":${sample.expect !== 'denied'}`;
  const latencies = [];
  const cpuBefore = cpuSeconds(server.pid);
  const end = performance.now() + seconds * 1000;
  async function drive({ send }) {
    for (let sent = performance.now(); sent < end && latencies.length < reviews; sent = performance.now()) {
      const reply = await send();
      latencies.push(performance.now() - sent);
      if (!reply.includes(expected)) throw new Error(`${server.name} changed its answer under load: ${reply}`);
    }
  }
  await Promise.all(open.map((connection) => drive(connection).finally(connection.close)));
  return {
    perCpuSecond: latencies.length / (cpuSeconds(server.pid) - cpuBefore),
    p50: median(latencies),
    p99: percentile(latencies, 0.99),
  };
}
