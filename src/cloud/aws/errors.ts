import { printable } from '../../model/text.ts';
import { CloudError, type CloudErrorKind } from '../driver.ts';
import { retryAfterMs } from '../limiter.ts';

/** What the SDK throws. */
export interface SdkError extends Error {
  code?: string;
  $metadata?: { httpStatusCode?: number; requestId?: string };
  $response?: { headers?: Record<string, string> };
}

/** AWS explains a bad signature by quoting the request, session token and all. */
const MAY_QUOTE_CREDENTIALS = /signature|token|auth|credential/i;
const THROTTLED = /^(Throttling|RequestLimitExceeded|RequestThrottled|TooManyRequests)/;
const BUSY = ['ResourceInUse', 'PriorRequestNotComplete'];
/** Room for an AccessDenied, which names two ARNs. */
const MAX_DETAIL_LENGTH = 600;

export class AwsError extends CloudError {
  readonly code: string;

  constructor(operation: string, error: SdkError) {
    const { httpStatusCode: status, requestId } = error.$metadata ?? {};
    const code = (error.code ?? error.name).replace(/Exception$/, '');
    const message = `${operation}: ${code}${detailOf(code, status, error.message)}`;
    super(kindOf(code, status), printable(message.slice(0, MAX_DETAIL_LENGTH)), status, requestId);
    this.code = code;
    this.retryAfterMs = retryAfterMs(error.$response?.headers);
    this.lasting = code === 'CredentialsProviderError';
  }
}

function kindOf(code: string, status = 0): CloudErrorKind {
  if (BUSY.includes(code)) return 'busy';
  const understood = status >= 400 && status < 500 && status !== 408 && status !== 429;
  return understood && !THROTTLED.test(code) ? 'refused' : 'unavailable';
}

function detailOf(code: string, status: number | undefined, message: string): string {
  if (code === 'CredentialsProviderError') return ": the SDK's default chain gave no credentials";
  if (status === undefined) return '';
  const safe = (status === 400 || code === 'AccessDenied') && !MAY_QUOTE_CREDENTIALS.test(code);
  return safe ? `: ${message}` : ` (HTTP ${status})`;
}

export function hasCode(error: unknown, ...codes: string[]): error is AwsError {
  return error instanceof AwsError && codes.includes(error.code);
}

/** Undefined if the call fails with one of these codes. AWS reports "none" as an error. */
export async function unless<T>(call: Promise<T>, ...codes: string[]): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (hasCode(error, ...codes)) return undefined;
    throw error;
  }
}

export function refusal(message: string): CloudError {
  return new CloudError('refused', printable(message));
}
