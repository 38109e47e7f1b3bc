/**
 * A signal that aborts with its parent, or after a time. On Node 20, `AbortSignal.any` leaks on a long-lived parent
 * and can lose an `AbortSignal.timeout` to the garbage collector. Call `clear` when done.
 */
export class Deadline {
  readonly #controller = new AbortController();
  readonly #parent: AbortSignal | undefined;
  readonly abort = (): void => this.#controller.abort();
  #timer: NodeJS.Timeout | undefined;
  readonly signal = this.#controller.signal;
  /** True when the time ran out, and not the parent. */
  expired = false;

  constructor(ms: number, parent?: AbortSignal) {
    this.#parent = parent;
    this.reset(ms);
    if (parent?.aborted) this.abort();
    parent?.addEventListener('abort', this.abort);
  }

  reset(ms: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.expired = true;
      this.abort();
    }, ms);
  }

  clear(): void {
    clearTimeout(this.#timer);
    this.#parent?.removeEventListener('abort', this.abort);
  }
}
