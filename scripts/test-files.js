// Prints the slow test files or, given GROUP and GROUPS, that share of the quick ones, which `make check` runs.
// A file's imports decide, so a new one needs no entry anywhere.
import { allImportsOf, filesBelow } from './imports.js';

const SLOW_IMPORTS = [
  // Starts an API server. Its long timeout is also what other slow tests import.
  'src/sandbox/control-plane.ts',
  // These start `lbwarden sandbox`; Helm, moto or Prometheus; and Chromium.
  'test/support/sandbox-command.js',
  'test/support/tools.js',
  'playwright-core',
];

const isQuick = (file) => !SLOW_IMPORTS.some((name) => allImportsOf(file).has(name));
const files = filesBelow('test', '.test.js');
const [group, groups] = process.argv.slice(2).map(Number);
const chosen = groups
  ? files.filter(isQuick).filter((_, index) => index % groups === group - 1)
  : files.filter((file) => !isQuick(file));
console.log(chosen.join(' '));
