import type { OutgoingHttpHeaders } from 'node:http';
import { BaseService, NoAuthAuthenticator, type Authenticator } from 'ibm-cloud-sdk-core';
import { CloudError } from '../driver.ts';
import type { IbmReply, IbmRequest, IbmTransport } from './api.ts';
import { createAuthenticator, readCredentials } from './credentials.ts';

/** IBM's own controller found 30 s too short. */
const REQUEST_TIMEOUT_MS = 90_000;

/** What the SDK throws. It also holds the request, token and key included, so only these fields are ever read. */
interface SdkError {
  status?: number;
  statusText?: string;
  headers?: Record<string, string>;
  result?: { errorCode?: string };
}

/** The SDK's retries stay off: they would repeat a POST whose reply was lost. */
class Sender extends BaseService {
  constructor() {
    super({ authenticator: new NoAuthAuthenticator(), timeout: REQUEST_TIMEOUT_MS, maxRedirects: 0 });
  }

  async send({ url, method, query, body, headers }: IbmRequest): Promise<IbmReply> {
    try {
      const reply = (await this.createRequest({
        options: { url, method, qs: query, body },
        defaultOptions: { serviceUrl: url, headers },
      })) as Omit<IbmReply, 'body'> & { result: unknown };
      return { status: reply.status, headers: reply.headers, body: reply.result };
    } catch (thrown) {
      const { status, statusText, headers, result } = thrown as SdkError;
      if (status === undefined) throw new CloudError('unavailable', `no reply (${statusText ?? 'unreadable'})`);
      return { status, headers: headers ?? {}, body: result };
    }
  }
}

/** Calls IBM Cloud over HTTP with a token from `iamUrl`. Once `signal` aborts, no further call goes out. */
export function createTransport(iamUrl: string, signal?: AbortSignal): IbmTransport {
  const sender = new Sender();
  let authenticator: Authenticator | undefined;

  async function authorization(): Promise<string> {
    const request: { headers: OutgoingHttpHeaders } = { headers: {} };
    try {
      authenticator ??= createAuthenticator(readCredentials() ?? {}, iamUrl);
      await authenticator.authenticate(request);
      return String(request.headers.Authorization);
    } catch (thrown) {
      // The next try reads the credentials again, so a rotated Secret needs no restart.
      authenticator = undefined;
      const { status, statusText, result } = thrown as SdkError;
      const cause = status
        ? `HTTP ${status} ${result?.errorCode ?? ''}`.trim()
        : (statusText ?? 'unusable credentials');
      const lasting = status ? status < 500 : statusText === undefined;
      throw Object.assign(new CloudError('unavailable', `IBM Cloud IAM gave no token (${cause})`), { lasting });
    }
  }

  async function send(request: IbmRequest): Promise<IbmReply> {
    const headers = { ...request.headers, Authorization: await authorization() };
    // The wait for a token, or for the first call of a change that takes two, can outlast a Lease.
    signal?.throwIfAborted();
    return sender.send({ ...request, headers });
  }

  return {
    async send(request) {
      const reply = await send(request);
      if (reply.status !== 401) return reply;
      // The SDK keeps a revoked token until it expires. A 401 changed nothing, so even a write can go again.
      authenticator = undefined;
      return send(request);
    },
    async accountId() {
      const claims = Buffer.from((await authorization()).split('.')[1] ?? '', 'base64url').toString();
      return (JSON.parse(claims) as { account?: { bss?: string } }).account?.bss ?? '';
    },
  };
}
