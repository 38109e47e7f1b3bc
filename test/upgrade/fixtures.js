import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';

/** One for each release that capture.js has recorded. */
export const FIXTURES = readdirSync(import.meta.dirname, { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .map(({ name: version }) => {
    const folder = join(import.meta.dirname, version);
    return { version, folder, read: (name) => load(readFileSync(join(folder, name), 'utf8')) };
  });
