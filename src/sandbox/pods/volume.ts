import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readlinkSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Fills a folder as the kubelet does: each file is a link through `..data`, which is swapped in one step. */
export function writeVolume(folder: string, files: Record<string, string>): void {
  const data = join(folder, '..data');
  const version = `..${createHash('sha256').update(JSON.stringify(files)).digest('hex')}`;
  const previous = existsSync(data) ? readlinkSync(data) : undefined;
  if (version === previous) return;

  mkdirSync(join(folder, version), { recursive: true });
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, version, name), content);
  symlinkSync(version, `${data}_tmp`);
  renameSync(`${data}_tmp`, data);
  for (const name of Object.keys(files)) {
    if (!existsSync(join(folder, name))) symlinkSync(join('..data', name), join(folder, name));
  }
  if (previous) rmSync(join(folder, previous), { recursive: true });
}
