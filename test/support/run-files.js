// Runs the test files that it is given in turn, in one process. Loading tap and src/ takes two seconds each time.
import { pathToFileURL } from 'node:url';
import t from 'tap';

// tap's own teardown would end the whole run with the first file that has one.
const teardowns = [];
t.teardown = (teardown) => teardowns.unshift(teardown);

const [folder, environment] = [process.cwd(), { ...process.env }];

const files = process.argv.slice(2);
if (files.length === 0) throw new Error('No test file was given');

let running;
process.on('exit', () => {
  if (!running) return;
  console.error(`The process ended during ${running}, so the files after it did not run`);
  process.exitCode = 1;
});

for (const file of files) {
  running = file;
  await import(pathToFileURL(file));
  // Tests run in order, so this one waits for those of the file.
  await t.test(`end of ${file}`, async () => {
    for (const teardown of teardowns.splice(0)) await teardown();
    process.chdir(folder);
    for (const name of Object.keys(process.env)) if (!(name in environment)) delete process.env[name];
    Object.assign(process.env, environment);
  });
  if (t.results) throw new Error(`${file} ended the run`);
}
running = undefined;
