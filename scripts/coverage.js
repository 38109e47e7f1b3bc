// Reports how much of src/ ran, from the raw V8 coverage in a folder. That covers the tests' own processes, which load
// src/, and the commands and pods that they start, which run dist/.
import { existsSync, readFileSync } from 'node:fs';
import { relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { transform } from 'esbuild';
import { CoverageReport } from 'monocart-coverage-reports';

const pathOf = (url) => relative('.', url.startsWith('file:') ? fileURLToPath(url) : url);
const isSource = (path) => /^src\/.*(?<!\.d)\.ts$/.test(path);
const mapOf = (url) => `${pathOf(url)}.map`;

const report = new CoverageReport({
  name: 'lbwarden',
  outputDir: 'coverage',
  cleanCache: true,
  reports: ['v8', 'lcovonly'],
  logging: 'error',
  entryFilter: ({ url }) => isSource(pathOf(url)) || (pathOf(url).startsWith('dist/') && existsSync(mapOf(url))),
  sourceFilter: isSource,
  onEntry(entry) {
    if (existsSync(mapOf(entry.url))) entry.sourceMap = JSON.parse(readFileSync(mapOf(entry.url), 'utf8'));
  },
  // A file that nothing loaded counts as not covered, unless it holds only types.
  all: {
    dir: 'src',
    filter: (path) => isSource(pathOf(path)),
    async transformer(entry) {
      const { code, map } = await transform(entry.source, {
        loader: 'ts',
        sourcemap: true,
        sourcefile: pathOf(entry.url),
      });
      Object.assign(entry, { source: code, sourceMap: JSON.parse(map) });
    },
  },
});
await report.addFromDir(process.argv[2]);
const { files } = await report.generate();

console.log('Lines covered (each file is in coverage/index.html):');
const folders = new Set(files.map(({ sourcePath }) => sourcePath.split('/', 2).join('/')).sort());
for (const folder of [...folders, 'src']) {
  const inFolder = files.filter(({ sourcePath }) => sourcePath.startsWith(`${folder}/`));
  const sum = (key) => inFolder.reduce((total, { summary }) => total + summary.lines[key], 0);
  const percent = ((100 * sum('covered')) / sum('total')).toFixed(1);
  console.log(`  ${folder.padEnd(16)}${percent.padStart(5)}% of ${sum('total')}`);
}
