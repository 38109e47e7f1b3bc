// Audits files without starting a process, for the tests that need many small repositories.
import { readFileSync } from 'node:fs';
import { auditInputs } from '../../src/audit/audit-inputs.ts';
import { readFiles } from '../../src/audit/read-files.ts';
import { exitStatus } from '../../src/audit/report.ts';
import { DEFAULT_POLICY } from '../../src/rules/policy.ts';
import { folderWith } from './cli.js';
import { yaml } from './objects.js';

const progress = () => {};

/** Writes the files, each a text, an object or a list of objects, and makes their folder the working directory. */
export function enter(files) {
  const texts = Object.entries(files).map(([path, it]) => [path, typeof it === 'string' ? it : yaml(...[it].flat())]);
  process.chdir(folderWith(Object.fromEntries(texts)));
}

export const read = (paths, rest) =>
  readFiles({ paths, oldPaths: [], exclude: [], namespace: 'default', ...rest }, progress);

/** Each finding has its object's key, and the text of the line that it points at. */
export async function audited(files, paths = ['.'], { policy = DEFAULT_POLICY, ...rest } = {}) {
  enter(files);
  const settings = { policy, providerIdFormat: 'v2', now: 0, progress };
  const result = await auditInputs(await read(paths, rest), settings);
  const { objects, problems, notes } = result;
  const status = exitStatus({ ...result, failOn: 'error' });
  const lines = {};
  const linesOf = (file) => (lines[file] ??= readFileSync(file, 'utf8').split('\n'));
  const findings = objects.flatMap(({ resource: { kind, namespace, name }, findings }) =>
    findings.map((it) => ({
      ...it,
      object: `${kind} ${namespace}/${name}`,
      text: linesOf(it.file)[it.line - 1].trim(),
    })),
  );
  return { status, findings, problems, notes, objects: objects.length, rules: findings.map(({ rule }) => rule) };
}

/** Audits a change between two sets of files. */
export function changed(before, after, rest) {
  const under = (folder, files) =>
    Object.entries({ '.keep': '', ...files }).map(([path, it]) => [`${folder}/${path}`, it]);
  const files = Object.fromEntries([...under('old', before), ...under('new', after)]);
  return audited(files, ['new'], { oldPaths: ['old'], ...rest });
}
