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

async function toPolicy({ policy: file = '', warnOnly = false }: RuleOptions, bytes: Buffer): Promise<Policy> {
  // The YAML parser and the schema validator would add to every start, so no file and the chart's `{}` go without.
  const isEmpty = ['', '{}'].includes(bytes.toString().trim());
  const policy = isEmpty ? DEFAULT_POLICY : (await import('./policy-yaml.ts')).policyFromYaml(file, bytes);
  return warnOnly ? { ...policy, warnOnly } : policy;
}

export async function loadPolicy(options: RuleOptions): Promise<Policy> {
  return toPolicy(options, options.policy === undefined ? Buffer.of() : await readBytes(options.policy));
}

/** The first load throws on a bad file. After that, the last good policy stays until the file is good again. */
export async function watchPolicy(options: RuleOptions, log: Log, signal: AbortSignal): Promise<() => Policy> {
  const file = options.policy;
  let handled = file === undefined ? Buffer.of() : await readBytes(file);
  let policy = await toPolicy(options, handled);
  let seen = handled;
  let lastError = '';

  async function poll(path: string): Promise<void> {
    const before = seen;
    seen = await readBytes(path);
    // A file that is being written in place can be a valid half of a policy, so it has to read the same twice.
    if (!seen.equals(before) || seen.equals(handled)) return;
    [handled, lastError] = [seen, ''];
    policy = await toPolicy(options, handled);
    log.info({ file, rules: policy.modes.size, exceptions: policy.exceptions.length }, 'policy reloaded');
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
  return () => policy;
}
