// `test-files.js quick 2 3` prints the second of three groups of the quick test files, and `slow` does so for the others.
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
const [speed, group, groups] = process.argv.slice(2);
const files = filesBelow('test', '.test.js').filter((file) => isQuick(file) === (speed === 'quick'));
console.log(files.filter((_, index) => index % groups === group - 1).join(' '));
