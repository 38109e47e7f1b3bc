import { createReadStream, existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isFields } from '../model/json.ts';
import { messageOf } from '../model/text.ts';
import { entriesIn } from './manifest/documents.ts';
import { inMebibytes, MAX_FILE_BYTES } from './manifest/limits.ts';
import { SourceText } from './manifest/source-text.ts';
import type { Problem } from './report.ts';

export const STANDARD_INPUT = '-';

const MANIFEST_NAME = /\.(?:ya?ml|json)$/i;
/** With these, hidden folders are left out: `.git`, and the timestamped twin of a mounted ConfigMap. */
const FOREIGN_FOLDERS = new Set(['node_modules']);
const KUSTOMIZATIONS = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

export interface InputFile {
  path: string;
  /** False for a file that was only found in a folder. */
  named: boolean;
}

export interface Listing {
  files: InputFile[];
  problems: Problem[];
  /** What was left out on purpose, although it may hold objects of ours. */
  notes: string[];
}

/** The files that `paths` stand for, each once, in a stable order. */
export function listFiles(paths: readonly string[]): Listing {
  const listing: Listing = { files: [], problems: [], notes: [] };
  const seen = new Set<string>();
  const patches = new Set<string>();

  function visit(path: string, named: boolean): void {
    try {
      const real = statSync(path).isDirectory() || !named ? realpathSync(path) : resolve(path);
      if (seen.has(real)) return;
      const stats = statSync(path);
      if (!stats.isDirectory() && !named && !(stats.isFile() && MANIFEST_NAME.test(path))) return;
      seen.add(real);
      if (stats.isDirectory()) visitFolder(path);
      else listing.files.push({ path, named });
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
      if (KUSTOMIZATIONS.includes(entry.name)) for (const patch of patchesOf(path)) patches.add(resolve(folder, patch));
      if (isChart && entry.name === 'templates') {
        listing.notes.push(`left out ${path}: audit a chart with \`helm template ${folder} | lbwarden audit -\``);
      } else if (!entry.isDirectory() || !(entry.name.startsWith('.') || FOREIGN_FOLDERS.has(entry.name))) {
        visit(path, false);
      }
    }
  }

  for (const path of new Set(paths)) {
    if (path === STANDARD_INPUT) listing.files.push({ path, named: true });
    else visit(path, true);
  }
  const whole = listing.files.filter(({ path, named }) => named || !patches.has(resolve(path)));
  if (whole.length < listing.files.length) {
    const count = listing.files.length - whole.length;
    listing.notes.push(
      `left out kustomize patches (${count}): audit an overlay with \`kustomize build | lbwarden audit -\``,
    );
  }
  return { ...listing, files: whole };
}

/** A patch looks like an object, but lacks the fields that it leaves as they are. */
function patchesOf(kustomization: string): string[] {
  const [entry] = entriesIn(new SourceText(kustomization, readFileSync(kustomization)).text);
  if (!entry || entry instanceof Error) return [];
  return [entry.value.patches, entry.value.patchesStrategicMerge]
    .flat()
    .map((patch) => (isFields(patch) ? patch.path : patch))
    .filter((path) => typeof path === 'string');
}

export async function readSource(path: string): Promise<SourceText | Problem> {
  const name = path === STANDARD_INPUT ? '<stdin>' : path;
  try {
    return new SourceText(name, await bytesOf(path));
  } catch (error) {
    return unreadable(name, error);
  }
}

async function bytesOf(path: string): Promise<Buffer> {
  const tooLarge = (): Error => new Error(`it is larger than ${inMebibytes(MAX_FILE_BYTES)}; split it`);
  const stats = path === STANDARD_INPUT ? undefined : statSync(path);
  if (stats?.isFile()) {
    if (stats.size > MAX_FILE_BYTES) throw tooLarge();
    return readFileSync(path);
  }
  // A pipe, such as `<(helm template .)`, tells its size only as it is read.
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of (stats ? createReadStream(path) : process.stdin) as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > MAX_FILE_BYTES) throw tooLarge();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function unreadable(file: string, error: unknown): Problem {
  return { file, message: `cannot be read: ${messageOf(error).replace(/^E[A-Z]+: ([^,]*),.*/s, '$1')}` };
}
