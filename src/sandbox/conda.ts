import { existsSync } from 'node:fs';
import { mkdir, rename, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../model/text.ts';
import { findOnPath, run } from './run.ts';

const MICROMAMBA_RELEASE = 'https://github.com/mamba-org/micromamba-releases/releases/download/2.3.3-0';
const MICROMAMBA_PLATFORMS: Record<string, string> = {
  'linux-x64': 'linux-64',
  'linux-arm64': 'linux-aarch64',
  'linux-ppc64': 'linux-ppc64le',
  'darwin-x64': 'osx-64',
  'darwin-arm64': 'osx-arm64',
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
  const fetched = join(cacheFolder(), 'micromamba');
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
  const platform = MICROMAMBA_PLATFORMS[`${process.platform}-${process.arch}`];
  if (!platform) throw new Error(`it has no build for ${process.platform} on ${process.arch}`);
  const signal = AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS);
  const reply = await fetch(`${MICROMAMBA_RELEASE}/micromamba-${platform}`, { signal });
  if (!reply.ok) throw new Error(`HTTP ${reply.status}`);
  const partial = `${path}.${process.pid}`;
  await writeFile(partial, Buffer.from(await reply.arrayBuffer()), { mode: 0o755 });
  await rename(partial, path);
}
