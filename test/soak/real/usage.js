// Whether a long-lived process keeps its size. It reads /proc, so it needs Linux.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';

/** The heap grows and shrinks by about this much with no leak. */
const MEMORY_SLACK = 1.2;
/** Idle connections come and go with the load. */
const SOCKET_SLACK = 10;

export function usageOf(pid) {
  const isSocket = (name) => {
    try {
      return readlinkSync(`/proc/${pid}/fd/${name}`).startsWith('socket:');
    } catch {
      return false; // Closed since it was listed.
    }
  };
  const kibibytes = Number(/^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);
  return { mebibytes: Math.round(kibibytes / 1024), sockets: readdirSync(`/proc/${pid}/fd`).filter(isSocket).length };
}

/** Compares the medians of the second and the last quarter: the first is spent warming up. */
export function trendOf(samples) {
  const median = (quarter, field) => {
    const part = samples.slice(
      Math.floor((samples.length * quarter) / 4),
      Math.ceil((samples.length * (quarter + 1)) / 4),
    );
    return part.map((sample) => sample[field]).sort((a, b) => a - b)[part.length >> 1];
  };
  const [mebibytes, sockets] = ['mebibytes', 'sockets'].map((field) =>
    [0, 1, 2, 3].map((quarter) => median(quarter, field)),
  );
  return {
    mebibytes,
    sockets,
    flat: mebibytes[3] <= mebibytes[1] * MEMORY_SLACK && sockets[3] <= sockets[1] + SOCKET_SLACK,
  };
}
