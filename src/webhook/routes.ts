import type { RequestListener, ServerResponse } from 'node:http';
import { setImmediate } from 'node:timers/promises';
import { Router, type Request, type Response } from 'express';
import { printable } from '../model/text.ts';
import type { Finding } from '../rules/finding.ts';
import type { Log } from '../telemetry/log.ts';
import { createBodyReader } from './body.ts';
import { denies, wouldDeny, type Decide, type Decision, type Webhook } from './decide.ts';
import type { Answered, WebhookMetrics } from './metrics.ts';
import { replyTo, resultOf } from './reply.ts';
import { readReview, RefusedReview, type Review } from './review.ts';

/** Enough to recognise a denial by. The reply has them all. */
const MAX_LOGGED_FIELDS = 10;

export interface RouteOptions {
  decide: Decide;
  metrics: WebhookMetrics;
  log: Log;
}

/** A bare Router: an `express()` app would swap the prototypes of each request, at half the throughput. */
export function admissionRoutes(options: RouteOptions): RequestListener {
  const router = Router();
  const readBody = createBodyReader();
  for (const webhook of ['validate', 'mutate'] as const) {
    router
      .route(`/${webhook}`)
      .post((request, response) => void answer(webhook, readBody(request), response, options))
      .all((_request, response) => refuse(response.setHeader('allow', 'POST'), 405, 'send a review with POST'));
  }
  return (request, response) => {
    router(request as Request, response as Response, () => refuse(response, 404, 'use /validate or /mutate'));
  };
}

/** Never rejects. */
async function answer(
  webhook: Webhook,
  arriving: Promise<Buffer>,
  response: ServerResponse,
  { decide, metrics, log }: RouteOptions,
): Promise<void> {
  const began = performance.now();
  let review: Review | undefined;
  let decision: Decision = { findings: [] };
  let result: Answered['result'];
  try {
    const body = await arriving;
    await endOfTurn();
    review = readReview(body.toString());
    decision = await decide(webhook, review);
    send(response, 200, 'application/json', replyTo(review.uid, decision));
    result = resultOf(decision);
    logFindings(log, 'denied', review, decision.findings.filter(denies));
    logFindings(log, 'would deny', review, decision.findings.filter(wouldDeny));
  } catch (error) {
    if (error instanceof RefusedReview) {
      result = 'malformed';
      // With this header the API server repeats the call by itself.
      if (error.status === 429) response.setHeader('retry-after', '1');
      refuse(response, error.status, error.message);
      log.debug({ webhook, status: error.status, error: error.message }, 'refused a review');
    } else {
      result = 'error';
      // Not a denial, so that the webhook's failurePolicy decides.
      refuse(response, 500, 'lbwarden failed to evaluate this review; see its log');
      log.error({ webhook, ...(review && subjectOf(review)), error: (error as Error).stack }, 'review failed');
    }
  }
  const seconds = (performance.now() - began) / 1000;
  metrics.answered({ webhook, kind: review?.kind, result, findings: decision.findings, seconds });
}

let turn: Promise<void> | undefined;

/**
 * Reviews that arrive in one turn of the event loop wait for its end, so that all are evaluated and then all answered.
 * Alternating with the kernel's network code would run the rules on cold CPU caches each time. Under load this gives
 * a third more reviews for each CPU-second, and a lone review waits for microseconds.
 */
function endOfTurn(): Promise<void> {
  return (turn ??= setImmediate().then(() => (turn = undefined)));
}

/** Controllers never read warnings, so the log is the only record of a would-be denial of their writes. */
function logFindings(log: Log, message: string, review: Review, faults: Finding[]): void {
  if (faults.length === 0) return;
  const rules = [...new Set(faults.map(({ rule }) => rule))];
  const fields = faults.slice(0, MAX_LOGGED_FIELDS).map(({ field }) => field);
  log.info({ ...subjectOf(review), rules, fields }, message);
}

function subjectOf({ uid, operation, kind, namespace, name, user, dryRun }: Review): object {
  return { uid, operation, kind, namespace, name, user, dryRun };
}

function refuse(response: ServerResponse, status: number, reason: string): void {
  send(response, status, 'text/plain; charset=utf-8', `${printable(reason)}\n`);
}

function send(response: ServerResponse, status: number, type: string, body: string): void {
  response.writeHead(status, { 'content-type': type, 'content-length': Buffer.byteLength(body) }).end(body);
}
