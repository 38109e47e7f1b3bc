// The imports between this repository's own files, as TypeScript's scanner finds them.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import ts from 'typescript';

/** The files below a folder whose names end in `suffix`, sorted. */
export function filesBelow(folder, suffix) {
  const names = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith(suffix));
  return names.sort().map((name) => join(folder, name));
}

const known = new Map();

/** What a file imports, types and dynamic imports included: the paths of our own files, and the names of packages. */
export function importsOf(file) {
  if (!known.has(file)) {
    const text = /\.[jt]s$/.test(file) && existsSync(file) ? readFileSync(file, 'utf8') : '';
    const names = ts.preProcessFile(text).importedFiles.map(({ fileName }) => fileName);
    known.set(file, [...new Set(names.map((name) => (name.startsWith('.') ? join(dirname(file), name) : name)))]);
  }
  return known.get(file);
}

/** All that a file imports, directly or through other files. */
export function allImportsOf(file) {
  const found = new Set(importsOf(file));
  for (const imported of found) for (const next of importsOf(imported)) found.add(next);
  return found;
}

const hashOf = (text) => createHash('sha256').update(text).digest('hex');

/** For each TypeScript file below a folder, a hash of all that its types can depend on. */
export function typeInputHashes(folder) {
  const files = filesBelow(folder, '.ts');
  const shared = ['package.json', 'package-lock.json', 'tsconfig.json', ...filesBelow(folder, '.d.ts')];
  const hashes = new Map([...files, ...shared].map((file) => [file, hashOf(readFileSync(file))]));
  const inputsOf = (file) => [...shared, ...allImportsOf(file)].map((input) => hashes.get(input));
  return files.map((file) => ({ file, hash: hashOf(inputsOf(file).join()) }));
}

/** Cycles among the files and their imports, each as a list that starts and ends with the same file. */
export function importCycles(files) {
  const cycles = [];
  const done = new Set();
  const visit = (file, path) => {
    if (path.includes(file)) cycles.push([...path.slice(path.indexOf(file)), file]);
    else if (!done.has(file)) {
      for (const imported of importsOf(file)) visit(imported, [...path, file]);
      done.add(file);
    }
  };
  for (const file of files) visit(file, []);
  return cycles;
}
