import { spawn } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { Agent, request } from 'node:https';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { connect } from 'node:tls';
import { issueAuthority, issueLeaf } from '../../src/webhook/certificates/issue.ts';
import { eventually } from '../support/eventually.js';
import { scratchFolder } from '../support/scratch.js';

export const HOST = '127.0.0.1';
export const CLI = join(import.meta.dirname, '../../dist/lbwarden.js');
const DAY_MS = 86_400_000;

/** A serving certificate for `localhost` under a new CA, in a folder as `tls.crt` and `tls.key`. */
export async function certificateFiles(folder = scratchFolder()) {
  const now = Date.now();
  const authority = await issueAuthority(now, now + DAY_MS);
  const { cert, key } = await issueLeaf(authority, ['localhost'], now, now + DAY_MS);
  const [certFile, keyFile] = [join(folder, 'tls.crt'), join(folder, 'tls.key')];
  writeFileSync(certFile, cert);
  writeFileSync(keyFile, key);
  const flags = ['--tls-cert-file', certFile, '--tls-private-key-file', keyFile];
  return { ca: authority.cert, cert, key, certFile, keyFile, flags, serial: new X509Certificate(cert).serialNumber };
}

/** Runs the built `lbwarden webhook` on free loopback ports. It sees no cluster unless `flags` name one. */
export function spawnWebhook(t, flags) {
  const defaults = ['--bind-address', HOST, '--port', '0', '--metrics-port', '0', '--shutdown-delay-seconds', '0'];
  const env = { HOME: scratchFolder() };
  const child = spawn(process.execPath, [CLI, 'webhook', ...defaults, ...flags], { env, stdio: 'pipe' });
  const exited = once(child, 'close').then(([status]) => status);
  t.teardown(() => (child.kill('SIGKILL'), exited));
  const lines = [];
  createInterface(child.stderr).on('line', (line) => lines.push(line.startsWith('{') ? JSON.parse(line) : { line }));
  const logged = (message) => lines.filter(({ msg }) => msg === message);
  const stop = () => (child.kill('SIGTERM'), exited);
  return { lines, logged, exited, stop };
}

/** The same, once it serves. */
export async function startWebhook(t, flags, ca) {
  const webhook = spawnWebhook(t, flags);
  const { port, metricsPort } = await eventually(() => {
    if (webhook.logged('serving').length === 0) throw new Error(JSON.stringify(webhook.lines));
    return webhook.logged('serving')[0];
  });
  const probe = (path) => fetch(`http://${HOST}:${metricsPort}${path}`);
  const metrics = async () => (await probe('/metrics')).text();
  return { ...webhook, ...reviewClient(t, port, ca), port, probe, metrics };
}

export function reviewClient(t, port, ca) {
  const agent = new Agent({ keepAlive: true, ca, servername: 'localhost' });
  t.teardown(() => agent.destroy());
  const open = (path, options) => request({ host: HOST, port, path, method: 'POST', agent, ...options });
  async function send(path, body, options) {
    const [reply] = await once(open(path, options).end(body), 'response');
    return { status: reply.statusCode, headers: reply.headers, text: await text(reply) };
  }
  async function ask(path, review) {
    const reply = await send(path, JSON.stringify(review));
    if (reply.status !== 200) throw new Error(`${reply.status}: ${reply.text}`);
    return JSON.parse(reply.text).response;
  }
  return { open, send, validate: (review) => ask('/validate', review), mutate: (review) => ask('/mutate', review) };
}

/** The certificate that a new connection is shown. Rejects when `options.ca` does not vouch for it. */
export async function handshake(port, options) {
  const socket = connect({ host: HOST, port, servername: 'localhost', ...options });
  await once(socket, 'secureConnect');
  const certificate = socket.getPeerX509Certificate();
  socket.destroy();
  return certificate;
}

export const patchOf = (response) => JSON.parse(Buffer.from(response.patch ?? 'W10=', 'base64'));
