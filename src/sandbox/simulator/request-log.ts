/** Characters kept, about 200,000 calls: far more than a test reads, and little beside a sandbox's other memory. */
const MAX_SIZE = 64 * 2 ** 20;
/** What an entry costs besides its text. */
const ENTRY_SIZE = 200;

export interface LoggedCall {
  method: string;
  /** Without the query. */
  path: string;
  /** What the call came to, even if the reply was then lost. 0 for a call that hung. */
  status: number;
}

export interface DetailedCall extends LoggedCall {
  time: number;
  query: string;
  body: string;
  /** The body of a refusal. */
  error?: string;
  replyLost: boolean;
}

function sizeOf({ path, query, body, error = '' }: DetailedCall): number {
  return ENTRY_SIZE + path.length + query.length + body.length + error.length;
}

export class RequestLog {
  #calls: DetailedCall[] = [];
  #size = 0;

  constructor(private readonly maxSize = MAX_SIZE) {}

  /** When it is full, the older half goes. */
  add(call: DetailedCall): void {
    this.#calls.push(call);
    this.#size += sizeOf(call);
    if (this.#size <= this.maxSize) return;
    for (const dropped of this.#calls.splice(0, Math.ceil(this.#calls.length / 2))) this.#size -= sizeOf(dropped);
  }

  list(details: boolean): LoggedCall[] {
    return this.#calls.map((call) =>
      details ? { ...call } : { method: call.method, path: call.path, status: call.status },
    );
  }

  clear(): void {
    this.#calls = [];
    this.#size = 0;
  }
}
