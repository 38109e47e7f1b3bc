import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, rename, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../model/text.ts';
import { findOnPath, run } from './run.ts';

const MICROMAMBA_VERSION = '2.9.0-0';
const MICROMAMBA_RELEASE = `https://github.com/mamba-org/micromamba-releases/releases/download/${MICROMAMBA_VERSION}`;
/** The release's name for each platform, and the SHA-256 of that program. */
const MICROMAMBA_BUILDS: Record<string, [platform: string, sha256: string]> = {
  'linux-x64': ['linux-64', '366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3'],
  'linux-arm64': ['linux-aarch64', '9f93b974adcb4d166996af969b6cd371287d1a3e52733704727884d9b74cb7a7'],
  'linux-ppc64': ['linux-ppc64le', 'af28181e62239dcc94ae23eefac3dce24b3d7b17a769810cbee99b183333f9a3'],
  'darwin-x64': ['osx-64', '1e71054bb3ac9a076e21f7ec48acfef536f9b3f1408f371a942784bf5ef83d8a'],
  'darwin-arm64': ['osx-arm64', 'ec2a072f028e1a7cf20f3e2e74d5a8127cf5a5f27636375b5359811565f4e5be'],
};
/** The program is about 20 MB, which a slow line delivers in this time. */
const DOWNLOAD_TIMEOUT_MS = 120_000;
/** An installer touches its lock this often, and others look at it as often. */
const LOCK_BEAT_MS = 500;
/** A lock that nobody has touched for this long belongs to a process that was killed. */
const LOCK_STALE_MS = 30_000;

export function cacheFolder(): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'lbwarden');
}

/**
 * Installs conda-forge packages (`name` or `name=version`) once for each user, and returns their `bin` folder.
 * Safe to call from several processes at once.
 */
export async function condaPackages(packages: readonly string[], signal?: AbortSignal): Promise<string> {
  const prefix = join(cacheFolder(), packages.join('_').replaceAll('=', '-'));
  const complete = join(prefix, '.complete');
  if (existsSync(complete)) return join(prefix, 'bin');

  await withLock(`${prefix}.lock`, signal, async () => {
    if (existsSync(complete)) return;
    console.error(`Installing ${packages.join(', ')} from conda-forge, once, into ${cacheFolder()}`);
    // Python programs record their prefix, so a folder cannot be filled elsewhere and moved in.
    await rm(prefix, { recursive: true, force: true });
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    const create = ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, ...packages];
    await run(await packageManager(packages), create, { env: process.env, signal });
    await writeFile(complete, '');
  });
  return join(prefix, 'bin');
}

async function withLock(lock: string, signal: AbortSignal | undefined, work: () => Promise<void>): Promise<void> {
  await mkdir(cacheFolder(), { recursive: true });
  // A recursive mkdir returns undefined when the folder was there already.
  while ((await mkdir(lock, { recursive: true })) === undefined) {
    const held = await stat(lock).catch(() => undefined);
    if (held && Date.now() - held.mtimeMs > LOCK_STALE_MS) await rm(lock, { recursive: true, force: true });
    else await sleep(LOCK_BEAT_MS, undefined, { signal });
  }
  const beat = setInterval(() => void utimes(lock, new Date(), new Date()).catch(() => undefined), LOCK_BEAT_MS);
  try {
    await work();
  } finally {
    clearInterval(beat);
    await rm(lock, { recursive: true, force: true });
  }
}

async function packageManager(packages: readonly string[]): Promise<string> {
  const fetched = join(cacheFolder(), `micromamba-${MICROMAMBA_VERSION}`);
  const installed = ['micromamba', 'mamba', 'conda'].map((name) => findOnPath(name)).find(Boolean);
  if (installed) return installed;
  try {
    if (!existsSync(fetched)) await fetchMicromamba(fetched);
    return fetched;
  } catch (cause) {
    throw new Error(
      `cannot fetch micromamba (${messageOf(cause)}). Install micromamba, mamba or conda, ` +
        `or put the programs of these conda-forge packages on PATH: ${packages.join(', ')}`,
      { cause },
    );
  }
}

async function fetchMicromamba(path: string): Promise<void> {
  const build = MICROMAMBA_BUILDS[`${process.platform}-${process.arch}`];
  if (!build) throw new Error(`it has no build for ${process.platform} on ${process.arch}`);
  const [platform, sha256] = build;
  await downloadProgram(`${MICROMAMBA_RELEASE}/micromamba-${platform}`, sha256, path);
}

/** Saves the download as an executable file. If its checksum differs, it throws and writes nothing. */
export async function downloadProgram(url: string, sha256: string, path: string): Promise<void> {
  const reply = await fetch(url, { signal: AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS) });
  if (!reply.ok) throw new Error(`HTTP ${reply.status}`);
  const program = Buffer.from(await reply.arrayBuffer());
  const found = createHash('sha256').update(program).digest('hex');
  if (found !== sha256) throw new Error(`the SHA-256 of ${url} is ${found}, not ${sha256}`);
  const partial = `${path}.${process.pid}`;
  await writeFile(partial, program, { mode: 0o755 });
  await rename(partial, path);
}
