import { setMaxListeners } from 'node:events';
import { InvalidArgumentError, Option, type Command } from 'commander';
import { LOG_LEVELS, type LogLevel } from '../telemetry/log.ts';

export interface ServerOptions {
  /** Absent: every address. */
  bindAddress?: string;
  metricsPort: number;
  logLevel: LogLevel;
}

export function addServerOptions(command: Command): Command {
  return command
    .option('--bind-address <address>', 'address to listen on (default: all)')
    .option('--metrics-port <port>', 'port of /healthz, /readyz and /metrics', parsePort, 8080)
    .addOption(new Option('--log-level <level>', 'least severe level to log').choices(LOG_LEVELS).default('info'));
}

/** A parser for a flag that takes a whole number. */
export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    const value = /^\d+$/.test(text) ? Number(text) : NaN;
    if (value >= least && value <= most) return value;
    throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
  };
}

export const parsePort = wholeNumber(0, 65535);

/** Aborts on the first SIGINT or SIGTERM. The same signal again ends the process at once. */
export function shutdownSignal(): AbortSignal {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => controller.abort());
  return controller.signal;
}
