// `make soak`: many seeds on the virtual clock, then a long run on real processes. docs/internals/faults.md has the flags.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { wholeNumber } from '../../src/cli/server-options.ts';
import { CASES } from './cases/index.js';
import { runProcesses } from './real/run-processes.js';
import { runSeeds, seedsFrom } from './virtual/run-seeds.js';

const count = wholeNumber(0, 1e9);
const { seeds, first, seconds, replay } = new Command('soak')
  .option('--seeds <n>', 'how many seeds to run on the virtual clock', count, 1000)
  .option('--first <seed>', 'the first of them, which also seeds the run on real processes', count, 1)
  .option('--seconds <n>', 'how long to run on real processes; 0 leaves that part out', count, 600)
  .option('--replay <seed>', 'run one seed alone, or the scripted case whose name has this text, and print its steps')
  .parse()
  .opts();

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const summary = (results) =>
  `${sum(results.flatMap(({ taken }) => Object.values(taken)))} steps, ${sum(results.map(({ writes }) => writes))} cloud writes checked`;

function fail(text) {
  console.log(text);
  process.exitCode = 1;
}

async function onVirtualClock() {
  const began = Date.now();
  const results = await runSeeds(seedsFrom(first, seeds), ({ seed, failure }) => {
    if (failure) fail(`Seed ${seed} failed; see its steps with --replay ${seed}\n${failure}\n`);
  });
  const passed = results.filter(({ failure }) => !failure).length;
  console.log(
    `${passed} of ${seeds} seeds passed in ${Math.round((Date.now() - began) / 1000)} s: ${summary(results)}`,
  );
}

async function onProcesses() {
  const dir = mkdtempSync(join(tmpdir(), 'lbwarden-soak-'));
  console.log(`Running on real processes for ${seconds} s`);
  const result = await runProcesses({ seed: first, seconds, dir });
  const faults = Object.entries(result.taken).filter(([name]) => /^(SIG|restart)/.test(name));
  console.log([summary([result]), ...faults.map(([name, times]) => `${times} x ${name}`)].join(', '));
  const problems = result.failure ? [result.failure] : [];
  for (const [name, { mebibytes, sockets, flat }] of Object.entries(result.trends)) {
    console.log(`${name}, by quarter of the run: ${mebibytes.join(', ')} MiB; ${sockets.join(', ')} sockets`);
    if (!flat) problems.push(`The ${name} grew`);
  }
  if (problems.length === 0) {
    console.log('The cloud came to equal the specs, and then nothing was written');
    return rmSync(dir, { recursive: true });
  }
  writeFileSync(join(dir, 'steps.log'), result.lines.join('\n'));
  fail(`${problems.join('\n')}\nThe steps and the logs are in ${dir}`);
}

function seedOrCase(text) {
  const found = /^\d+$/.test(text) ? Number(text) : Object.keys(CASES).find((name) => name.includes(text));
  if (found === undefined) throw new Error(`No scripted case has "${text}" in its name`);
  return found;
}

if (replay !== undefined) {
  const [{ lines, failure }] = await runSeeds([seedOrCase(replay)]);
  console.log(lines.join('\n'));
  if (failure) fail(failure);
} else {
  if (seeds > 0) await onVirtualClock();
  if (seconds > 0) await onProcesses();
}
