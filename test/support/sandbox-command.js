import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { CLI } from '../../src/sandbox/package-root.ts';
import { attempt } from '../../src/sandbox/run.ts';

/** Starts `lbwarden sandbox` as a user does. `ready` resolves to true at its ready line, or to false if it ends first. */
export function sandboxCommand(dir, { args = [], env = process.env, command = [process.execPath, CLI] } = {}) {
  const [program, ...leading] = command;
  const child = spawn(program, [...leading, 'sandbox', '--dir', dir, ...args], { env });
  const kill = () => child.kill();
  process.on('exit', kill);
  const ended = once(child, 'close').then(([status]) => {
    process.off('exit', kill);
    return status;
  });
  let output = '';
  const ready = new Promise((done) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => {
        output += text;
        if (/^sandbox ready/m.test(output)) done(true);
      });
    }
    void ended.then(() => done(false));
  });

  return {
    ready,
    ended,
    output: () => output,
    /** Runs a line in a shell that has read the sandbox's env file. Both of its streams come back as `stdout`. */
    shell: (line, cwd) => attempt('/bin/sh', ['-c', `exec 2>&1; . "$0"; ${line}`, join(dir, 'env')], { env, cwd }),
    /** Resolves to the exit status. */
    stop(signal = 'SIGTERM') {
      child.kill(signal);
      return ended;
    },
  };
}
