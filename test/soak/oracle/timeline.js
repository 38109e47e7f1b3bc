/** Longer than any call hangs or any process is stopped. */
const KEPT_MS = 900_000;

/** The values that something has had, each with the time at which it ceased to hold. */
export class Timeline {
  #past = [];

  constructor(clock) {
    this.clock = clock;
  }

  ends(value) {
    this.#past.push({ value, until: this.clock.now() });
    while (this.#past[0].until < this.clock.now() - KEPT_MS) this.#past.shift();
  }

  /** The latest first. */
  since(time) {
    const first = this.#past.findLastIndex(({ until }) => until < time) + 1;
    return this.#past
      .slice(first)
      .map(({ value }) => value)
      .reverse();
  }
}
