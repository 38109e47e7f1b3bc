// Prints the test files of `make check`. A file's imports decide, so a new one needs no entry anywhere.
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
console.log(filesBelow('test', '.test.js').filter(isQuick).join(' '));
