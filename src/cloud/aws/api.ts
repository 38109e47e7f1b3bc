import { once } from 'node:events';
import { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';
import { isAwsRegion } from '../../model/hostname.ts';
import type { Clock } from '../../runtime/clock.ts';
import type { CallObserver } from '../driver.ts';
import type { Gate, Limiter } from '../limiter.ts';
import { AwsError, refusal, type SdkError } from './errors.ts';
import { ProxyAgent } from './proxy-agent.ts';

/** ELB answers within seconds, as it does slow work in the background. */
const TIMEOUT_MS = 30_000;
/** The most that AWS allows. */
export const PAGE_SIZE = 400;

export interface AwsOptions {
  region: string;
  observe: CallObserver;
  clock?: Clock;
  limiter?: Limiter;
  /** For each call, from finding credentials to the reply's last byte. */
  timeoutMs?: number;
  /** Once it aborts, no further call goes out: one change may take several, and outlast a Lease. */
  signal?: AbortSignal;
}

type Sdk = ElasticLoadBalancingV2;
type Operation = Exclude<
  keyof Sdk,
  'send' | 'destroy' | 'config' | 'middlewareStack' | 'initConfig' | `paginate${string}` | `waitUntil${string}`
>;
/** The SDK's last overload takes the input, options and a callback that is given the output. */
type Signature<O extends Operation> = Sdk[O] extends (
  input: infer I,
  options: never,
  done: (error: never, output?: infer R) => void,
) => void
  ? { input: I; output: R }
  : never;
type Method = (input: unknown, options: { abortSignal: AbortSignal }) => Promise<Pick<SdkError, '$metadata'>>;

/** Calls ELBv2 once, with a timeout. Fails with an AwsError alone. */
export type Api = <O extends Operation>(operation: O, input: Signature<O>['input']) => Promise<Signature<O>['output']>;

const isWrite = (operation: Operation): boolean => !operation.startsWith('describe');

/** The same API, with every call made through `gate`. */
export function through(api: Api, gate: Gate): Api {
  return (operation, input) => gate(isWrite(operation), () => api(operation, input));
}

export function connect({ region, observe, signal, timeoutMs = TIMEOUT_MS }: AwsOptions): Api {
  if (!isAwsRegion(region)) throw refusal(`${JSON.stringify(region.slice(0, 64))} is not an AWS region`);
  const sdk = new ElasticLoadBalancingV2({
    region,
    // The limiter repeats a read, and a write is never repeated without a new plan.
    maxAttempts: 1,
    // The calls that fetch credentials share these.
    requestHandler: {
      requestTimeout: timeoutMs,
      throwOnRequestTimeout: true,
      httpsAgent: new ProxyAgent({ keepAlive: true, timeout: timeoutMs }),
    },
  });
  return async (operation, input) => {
    signal?.throwIfAborted();
    const write = isWrite(operation);
    const abortSignal = AbortSignal.timeout(timeoutMs);
    // The SDK heeds the signal only once it has credentials, and then sends nothing.
    const timedOut = once(abortSignal, 'abort').then(() => Promise.reject(new Error()));
    try {
      const output = await Promise.race([(sdk[operation] as Method)(input, { abortSignal }), timedOut]);
      observe({ write, status: output.$metadata?.httpStatusCode ?? 0 });
      return output;
    } catch (thrown) {
      const cause = abortSignal.aborted ? { name: 'TimeoutError', message: '' } : (thrown as SdkError);
      const error = new AwsError(
        operation.replace(/^./, (first) => first.toUpperCase()),
        cause,
      );
      observe({ write, status: error.status ?? 0 });
      throw error;
    }
  };
}

export async function allPages<Page extends { NextMarker?: string }, Item>(
  page: (marker: string | undefined) => Promise<Page>,
  itemsOf: (page: Page) => Item[] | undefined,
): Promise<Item[]> {
  const items: Item[] = [];
  let marker: string | undefined;
  do {
    const reply = await page(marker);
    items.push(...(itemsOf(reply) ?? []));
    marker = reply.NextMarker;
  } while (marker);
  return items;
}
