import { readFile } from 'node:fs/promises';
import { isDeepStrictEqual } from 'node:util';
import { sleep, systemClock } from '../../runtime/clock.ts';
import { messageOf } from '../../model/text.ts';
import type { Log } from '../../telemetry/log.ts';
import type { CertificateSource, KeyPair } from './key-pair.ts';

/** Polling sees every way of replacing a file, a Secret volume's swap of symlinks included. File events do not. */
const POLL_MS = 1_000;

/** A certificate that someone else renews. A bad pair is fatal at the start; later, the last good one stays. */
export function certificateFiles(certFile: string, keyFile: string, log: Log): CertificateSource {
  return {
    async follow(present, signal) {
      let current: KeyPair | undefined;
      let reported: string | undefined;
      while (!signal.aborted) {
        try {
          const pair = { cert: await readFile(certFile, 'utf8'), key: await readFile(keyFile, 'utf8') };
          if (!isDeepStrictEqual(pair, current)) present(pair);
          current = pair;
          reported = undefined;
        } catch (error) {
          const fault = `cannot use certificate ${certFile} with key ${keyFile}: ${messageOf(error)}`;
          if (!current) throw new Error(fault, { cause: error });
          if (fault !== reported) log.warn({ error: fault }, 'keeping the last good certificate');
          reported = fault;
        }
        await sleep(systemClock, POLL_MS, signal);
      }
    },
  };
}
