import { spawn, type ChildProcess } from 'node:child_process';
import { closeSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { waitUntil } from './wait.ts';

/** What Kubernetes gives a pod between SIGTERM and SIGKILL. */
const GRACE_MS = 30_000;
const LOG_LINES_IN_ERROR = 10;

export interface DaemonSpec {
  name: string;
  program: string;
  args: string[];
  /** The whole environment: nothing is inherited. */
  env: Record<string, string>;
  logFile: string;
  /** May throw, which means "not yet". */
  probe: () => Promise<boolean>;
  /** Called when the program ends without having been stopped. */
  onCrash?: (error: Error) => void;
}

const running = new Set<ChildProcess>();
// The last resort, for an uncaught error or a test that times out.
process.on('exit', () => running.forEach((child) => child.kill('SIGKILL')));

/** A long-running program with a log file, which can be stopped and started again. */
export class Daemon {
  readonly spec: DaemonSpec;
  #child: ChildProcess | undefined;
  #ended: Promise<void> = Promise.resolve();
  #stopping = false;

  constructor(spec: DaemonSpec) {
    this.spec = spec;
    writeFileSync(spec.logFile, '');
  }

  get pid(): number | undefined {
    return this.#child?.pid;
  }

  log(): string {
    return readFileSync(this.spec.logFile, 'utf8');
  }

  async isReady(): Promise<boolean> {
    return this.#child !== undefined && (await this.spec.probe().catch(() => false));
  }

  /** Starts the program unless it runs, and resolves once its probe passes. */
  async start(signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    if (!this.#child) this.#spawn();
    const ready = async (): Promise<boolean> => {
      if (!this.#child) throw this.#failure('ended before it was ready');
      return this.isReady();
    };
    await waitUntil(`${this.spec.name} is ready; see ${this.spec.logFile}`, ready, signal);
  }

  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    const child = this.#child;
    this.#stopping = true;
    child?.kill(signal);
    const force = setTimeout(() => child?.kill('SIGKILL'), GRACE_MS);
    await this.#ended;
    clearTimeout(force);
  }

  async restart(signal?: NodeJS.Signals): Promise<void> {
    await this.stop(signal);
    await this.start();
  }

  #spawn(): void {
    const { program, args, env, logFile, onCrash } = this.spec;
    const log = openSync(logFile, 'a');
    const child = spawn(program, args, { env, stdio: ['ignore', log, log] });
    closeSync(log);
    running.add(child);
    this.#child = child;
    this.#stopping = false;
    child.on('error', (error) => writeFileSync(logFile, `${error.message}\n`, { flag: 'a' }));
    this.#ended = new Promise((done) => {
      child.once('close', (code, signal) => {
        running.delete(child);
        this.#child = undefined;
        if (!this.#stopping) onCrash?.(this.#failure(`ended with ${signal ?? `status ${String(code)}`}`));
        done();
      });
    });
  }

  #failure(what: string): Error {
    const tail = this.log().trimEnd().split('\n').slice(-LOG_LINES_IN_ERROR).join('\n');
    return new Error(`${this.spec.name} ${what}. The end of ${this.spec.logFile}:\n${tail}`);
  }
}
