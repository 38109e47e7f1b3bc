// Prints the test files, the slow ones first, or with `--quick` only those of `make check`.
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
const quick = files.filter(isQuick);
const slow = process.argv.includes('--quick') ? [] : files.filter((file) => !quick.includes(file));
console.log([...slow, ...quick].join(' '));
