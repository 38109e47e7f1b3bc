import type { IncomingMessage } from 'node:http';
import { MAX_REVIEW_BYTES, RefusedReview } from './review.ts';

/** For all bodies that are still arriving, which keeps a burst of large ones within the pod's memory. */
export const MAX_BUFFERED_BYTES = 64 * 1024 * 1024;
/** Nearly every real review is smaller, and is never turned away for the sake of large ones. */
const ORDINARY_BYTES = 256 * 1024;

export type BodyReader = (request: IncomingMessage) => Promise<Buffer>;

/**
 * Rejects with a RefusedReview as soon as a limit is passed. The rest of that body is read and dropped: a client that
 * is still writing when the connection closes would not get the reply.
 */
export function createBodyReader(): BodyReader {
  let buffered = 0;
  return (request) =>
    new Promise((resolve, reject) => {
      let chunks: Buffer[] | undefined = [];
      let size = 0;
      function finish(refusal?: RefusedReview): void {
        if (!chunks) return;
        if (refusal) reject(refusal);
        else resolve(chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks));
        buffered -= size;
        chunks = undefined;
      }
      if (Number(request.headers['content-length']) > MAX_REVIEW_BYTES) finish(tooLarge());
      request.on('data', (chunk: Buffer) => {
        if (!chunks) return;
        chunks.push(chunk);
        size += chunk.length;
        buffered += chunk.length;
        if (size > MAX_REVIEW_BYTES) finish(tooLarge());
        else if (size > ORDINARY_BYTES && buffered > MAX_BUFFERED_BYTES) {
          finish(new RefusedReview('too many large reviews at once; try again', 429));
        }
      });
      request.on('end', finish);
      request.on('error', () => finish(new RefusedReview('the client closed the connection')));
    });
}

function tooLarge(): RefusedReview {
  return new RefusedReview(`a review is at most ${MAX_REVIEW_BYTES} bytes`, 413);
}
