import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../model/text.ts';
import { DEFAULT_POLICY, type Policy } from '../rules/policy.ts';
import type { Log } from '../telemetry/log.ts';
import type { RuleOptions } from './rule-options.ts';

/** A ConfigMap holds no more. */
const MAX_POLICY_BYTES = 1024 * 1024;
/** Reading by path follows a ConfigMap's symlink swap and an editor's rename, both of which end an inotify watch. */
const POLL_MS = 500;

async function readBytes(file: string): Promise<Buffer> {
  const bytes = await buffer(createReadStream(file, { end: MAX_POLICY_BYTES })).catch((error: unknown) => {
    throw new Error(`cannot read the policy: ${messageOf(error)}`, { cause: error });
  });
  if (bytes.length > MAX_POLICY_BYTES) throw new Error(`${file}: a policy is at most 1 MiB`);
  return bytes;
}

/** Throws an Error with a line for each fault, in the form `name:line: message`. */
export async function policyOf(
  { warnOnly = false }: Pick<RuleOptions, 'warnOnly'>,
  name: string,
  bytes: Buffer,
): Promise<Policy> {
  // An empty policy, such as the chart's `{}`, does not load the YAML parser, the schema validator and CEL.
  const isEmpty = ['', '{}'].includes(bytes.toString().trim());
  const policy = isEmpty ? DEFAULT_POLICY : (await import('./policy-yaml.ts')).policyFromYaml(name, bytes);
  return warnOnly ? { ...policy, warnOnly } : policy;
}

export async function loadPolicy(options: RuleOptions): Promise<Policy> {
  return policyOf(
    options,
    options.policy ?? '',
    options.policy === undefined ? Buffer.of() : await readBytes(options.policy),
  );
}

export interface WatchedPolicy {
  /** Returns a new object after each reload. */
  (): Policy;
  /** Whether the file is unreadable or invalid, so that an earlier policy is in force. */
  isStale: () => boolean;
}

/** The first load throws on a bad file. After that, the last good policy stays until the file is good again. */
export async function watchPolicy(options: RuleOptions, log: Log, signal: AbortSignal): Promise<WatchedPolicy> {
  const file = options.policy;
  let handled = file === undefined ? Buffer.of() : await readBytes(file);
  let policy = await policyOf(options, file ?? '', handled);
  let seen = handled;
  let inForce = handled;
  let readable = true;
  let lastError = '';

  async function poll(path: string): Promise<void> {
    const before = seen;
    seen = await readBytes(path).catch((error: unknown) => {
      readable = false;
      throw error;
    });
    readable = true;
    // A file that is being written in place can be a valid half of a policy, so it has to read the same twice.
    if (!seen.equals(before) || seen.equals(handled)) return;
    [handled, lastError] = [seen, ''];
    policy = await policyOf(options, file ?? '', handled);
    inForce = handled;
    const { modes, customRules, overrides, exceptions } = policy;
    const counts = { rules: modes.size, customRules: customRules.length, overrides: overrides.length };
    log.info({ file, ...counts, exceptions: exceptions.length }, 'policy reloaded');
  }

  async function follow(path: string): Promise<void> {
    while (!signal.aborted) {
      await poll(path).catch((error: unknown) => {
        if (messageOf(error) !== lastError)
          log.error({ file, error: messageOf(error) }, 'keeping the last good policy');
        lastError = messageOf(error);
      });
      await sleep(POLL_MS, undefined, { ref: false });
    }
  }

  if (file !== undefined) void follow(file);
  return Object.assign(() => policy, { isStale: () => !readable || inForce !== handled });
}
