// `make bench`, or some parts of it: `make bench ONLY="agent --quick"`.
import { cpus, totalmem } from 'node:os';
import { parseArgs } from 'node:util';

const PARTS = ['admission', 'audit', 'formats', 'agent', 'commands'];
const { values, positionals } = parseArgs({ allowPositionals: true, options: { quick: { type: 'boolean' } } });
const unknown = positionals.find((part) => !PARTS.includes(part));
if (unknown) throw new Error(`There is no benchmark "${unknown}"; there are ${PARTS.join(', ')}`);

console.log(
  `${cpus().length} x ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}\n`,
);
for (const part of positionals.length > 0 ? positionals : PARTS) {
  console.log(`## ${part}\n`);
  const { default: run } = await import(`./${part}/index.js`);
  await run({ quick: values.quick ?? false });
}
