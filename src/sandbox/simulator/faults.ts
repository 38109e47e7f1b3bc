// Failures on purpose, at the rates in the settings.
import { busy } from './lock.ts';
import { errorReply, type Received, type Reply } from './message.ts';
import type { Random } from './random.ts';
import { Refusal } from './refusal.ts';
import type { Settings } from './settings.ts';

type Rates = Settings['rates'];
const TAKES_LOCK = /^\/v1\/(load_balancers\/|security_groups\/[^/]+\/targets\/)/;

/** What a CDN in front of the API sends. */
export function gatewayPage(status: number): Reply {
  return {
    status,
    headers: { 'content-type': 'text/html' },
    body: `<html><body><h1>Error ${status}</h1></body></html>`,
  };
}

/** A failure in place of the call, which then has no effect. */
export function faultBefore({ method, path }: Received, settings: Settings, random: Random): Reply | undefined {
  const { rates } = settings;
  const refuse = (refusal: Refusal): Reply => errorReply(refusal, random.uuid());
  if (random.chance(rates.hang)) return { status: 0, headers: {}, silence: 'hang' };
  if (random.chance(rates.nonJsonError)) return gatewayPage(502);
  if (random.chance(rates.throttle)) {
    const reply = refuse(new Refusal(429, 'rate_limit_exceeded', 'Too many requests.'));
    const seconds = settings.retryAfterSeconds ?? Number(random.chance(0.5));
    if (seconds > 0) reply.headers['retry-after'] = `${Math.ceil(seconds)}`;
    return reply;
  }
  if (random.chance(rates.serverError)) {
    const [status, code] = random.chance(0.5) ? [500, 'internal_error'] : [503, 'backend_service_unavailable'];
    return refuse(new Refusal(status, code, 'The service failed.'));
  }
  if (method !== 'GET' && TAKES_LOCK.test(path) && random.chance(rates.conflict)) {
    const deletesWhole = method === 'DELETE' && path.split('/').length === 4;
    return refuse(busy('maintenance_pending', deletesWhole ? 'delete' : 'update'));
  }
  return undefined;
}

/** A failure in place of the reply to a write that took effect. */
export function faultAfter({ method }: Received, reply: Reply, rates: Rates, random: Random): Reply | undefined {
  if (method === 'GET' || reply.status >= 300 || !random.chance(rates.lostReply)) return undefined;
  return random.chance(0.5) ? { status: 0, headers: {}, silence: 'reset' } : gatewayPage(504);
}
