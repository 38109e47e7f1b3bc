// Streams a report to standard output, so that no format has to hold all of its text in memory.
import { fstatSync, writeFileSync } from 'node:fs';
import { messageOf } from '../../model/text.ts';

/** A report's text, piece by piece. */
export type Text = Iterable<string>;

/** In characters. One write of this size fills a pipe's buffer. */
const CHUNK_LENGTH = 64 * 1024;

/** Throws if the text cannot be written in full. A reader that closes the pipe early, as `head` does, is not an error. */
export async function writeOutput(text: Text): Promise<void> {
  const isFile = fstatSync(process.stdout.fd).isFile();
  for (const chunk of chunksOf(text)) {
    try {
      if (isFile) writeToFile(chunk);
      else await writeToStream(chunk);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EPIPE') return;
      throw new Error(`cannot write to standard output: ${messageOf(error)}`, { cause: error });
    }
  }
}

function* chunksOf(text: Text): Generator<string> {
  let chunk = '';
  for (const piece of text) {
    chunk += piece;
    if (chunk.length < CHUNK_LENGTH) continue;
    yield chunk;
    chunk = '';
  }
  if (chunk !== '') yield chunk;
}

/** On a disk that fills up, process.stdout drops the rest of a partial write without an error. */
function writeToFile(chunk: string): void {
  writeFileSync(process.stdout.fd, Buffer.from(chunk));
}

function writeToStream(chunk: string): Promise<void> {
  return new Promise((resolve, reject) => process.stdout.write(chunk, (error) => (error ? reject(error) : resolve())));
}

/** Node's own check honours NO_COLOR and TERM=dumb. */
export function wantsColour(): boolean {
  return process.stdout.isTTY ? process.stdout.hasColors() : (process.env.FORCE_COLOR ?? '0') !== '0';
}
