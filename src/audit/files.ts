import { createReadStream, existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { messageOf } from '../model/text.ts';
import { inMebibytes, MAX_FILE_BYTES } from './manifest/limits.ts';
import { SourceText } from './manifest/source-text.ts';
import type { Notes } from './notes.ts';
import type { Problem } from './report.ts';

export const STANDARD_INPUT = '-';
export const KUSTOMIZATION_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

const MANIFEST_NAME = /\.(?:ya?ml|json)$/i;
/** With these, hidden folders are left out: `.git`, and the timestamped twin of a mounted ConfigMap. */
const FOREIGN_FOLDERS = new Set(['node_modules']);

export interface InputFile {
  path: string;
  /** False for a file that was only found in a folder. */
  named: boolean;
}

export interface Listing {
  files: InputFile[];
  problems: Problem[];
}

export const isKustomization = (path: string): boolean => KUSTOMIZATION_NAMES.includes(basename(path));

/** The files that `paths` stand for, each once, in a stable order. */
export function listFiles(paths: readonly string[], isExcluded: (path: string) => boolean, notes: Notes): Listing {
  const listing: Listing = { files: [], problems: [] };
  const seen = new Set<string>();

  function visit(path: string, named: boolean): void {
    if (isExcluded(path)) return;
    try {
      const stats = statSync(path);
      const real = stats.isDirectory() || !named ? realpathSync(path) : resolve(path);
      const isManifest = stats.isFile() && (MANIFEST_NAME.test(path) || isKustomization(path));
      if (seen.has(real) || !(stats.isDirectory() || named || isManifest)) return;
      seen.add(real);
      if (stats.isDirectory()) visitFolder(path);
      else listing.files.push({ path, named: named || paths.includes(path) });
    } catch (error) {
      // A dangling link matters only if it was meant to be a manifest.
      if (named || MANIFEST_NAME.test(path) || existsSync(path)) listing.problems.push(unreadable(path, error));
    }
  }

  function visitFolder(folder: string): void {
    const entries = readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
    const isChart = entries.some(({ name }) => name === 'Chart.yaml');
    for (const entry of entries) {
      const path = join(folder, entry.name);
      if (isChart && entry.name === 'templates' && !isExcluded(path)) {
        notes.add('charts', `left out ${path}: audit a chart with \`helm template ${folder} | lbwarden audit -\``);
      } else if (!entry.isDirectory() || !(entry.name.startsWith('.') || FOREIGN_FOLDERS.has(entry.name))) {
        visit(path, false);
      }
    }
  }

  for (const path of new Set(paths)) {
    if (path === STANDARD_INPUT) listing.files.push({ path, named: true });
    else visit(path, true);
  }
  return listing;
}

const tooLarge = (): Error => new Error(`it is larger than ${inMebibytes(MAX_FILE_BYTES)}; split it`);

/** Reads a regular file, and refuses anything else. */
export function readRegularFile(path: string): SourceText | Problem {
  try {
    const stats = statSync(path);
    if (!stats.isFile()) throw new Error('it is not a regular file');
    if (stats.size > MAX_FILE_BYTES) throw tooLarge();
    return new SourceText(path, readFileSync(path));
  } catch (error) {
    return unreadable(path, error);
  }
}

/** Reads a file, a pipe or standard input. */
export async function readSource(path: string): Promise<SourceText | Problem> {
  const name = path === STANDARD_INPUT ? '<stdin>' : path;
  try {
    if (path !== STANDARD_INPUT && statSync(path).isFile()) return readRegularFile(path);
    // A pipe, such as `<(helm template .)`, tells its size only as it is read.
    const chunks: Buffer[] = [];
    let size = 0;
    const stream: AsyncIterable<Buffer> = path === STANDARD_INPUT ? process.stdin : createReadStream(path);
    for await (const chunk of stream) {
      if ((size += chunk.length) > MAX_FILE_BYTES) throw tooLarge();
      chunks.push(chunk);
    }
    return new SourceText(name, Buffer.concat(chunks));
  } catch (error) {
    return unreadable(name, error);
  }
}

function unreadable(file: string, error: unknown): Problem {
  return { file, message: `cannot be read: ${messageOf(error).replace(/^E[A-Z]+: ([^,]*),.*/s, '$1')}` };
}
