import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import picomatch from 'picomatch';

/**
 * Returns the test for `--exclude`. A glob counts from the working directory, or from any of `roots`, the folders that
 * were named. One without a slash matches a name at any depth, and one that matches a folder covers all below it.
 * `mirrors` are the new side's folders, so that a glob that is written for those leaves out the same old files.
 */
export function exclusionTest(
  globs: readonly string[],
  roots: readonly string[],
  mirrors: readonly string[],
): (path: string) => boolean {
  const patterns = globs.map((glob) => glob.replace(/(?<=.)\/+$/, ''));
  const matcher = (list: string[]): Matcher => picomatch(list, { dot: true, nonegate: true });
  const matchesName = matcher(patterns.filter((pattern) => !pattern.includes('/')));
  const matchesAbsolute = matcher(patterns.filter(isAbsolute));
  const matchesRelative = matcher(patterns);
  return (path) => {
    const inRoots = roots.map((root) => relative(root, path)).filter((it) => it.split(sep)[0] !== '..');
    const names = [basename(path), ...inRoots.flatMap((it) => it.split(sep))];
    if (names.some((name) => name !== '' && matchesName(name))) return true;
    const spellings = [path, ...mirrors.flatMap((mirror) => inRoots.map((it) => join(mirror, it)))];
    return (
      [...inRoots, ...spellings.map((it) => relative('.', it))].some((it) => coversPath(matchesRelative, it)) ||
      spellings.some((it) => coversPath(matchesAbsolute, resolve(it)))
    );
  };
}

type Matcher = (path: string) => boolean;

/** Whether the path or a folder above it matches. */
function coversPath(matches: Matcher, path: string): boolean {
  for (let at = path; at !== '' && at !== dirname(at); at = dirname(at)) if (matches(at)) return true;
  return false;
}
