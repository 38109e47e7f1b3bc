import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import t from 'tap';
import { filesBelow, importCycles } from '../../scripts/imports.js';
import { scratchFolder } from '../support/scratch.js';

t.test('src has no import cycle', async (t) => {
  const cycles = importCycles(filesBelow('src', '.ts')).map((cycle) => cycle.join(' -> '));
  t.strictSame(cycles, []);
});

t.test('a cycle counts through types, re-exports and dynamic imports', async (t) => {
  const folder = scratchFolder();
  for (const [name, text] of Object.entries({
    'a.ts': "import type { B } from './b.ts'; import './shared.ts';",
    'b.ts': "export * from './c.ts'; import './shared.ts';",
    'c.ts': "await import('./a.ts');",
    'shared.ts': "// import './a.ts';",
  })) {
    writeFileSync(join(folder, name), text);
  }
  const cycles = importCycles(filesBelow(folder, '.ts')).map((cycle) => cycle.map((file) => basename(file)));
  t.strictSame(cycles, [['a.ts', 'b.ts', 'c.ts', 'a.ts']]);
});
