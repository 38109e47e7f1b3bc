/** Seeded numbers (SplitMix32), so that a run can be repeated. */
export class Random {
  constructor(private state: number) {}

  #next(): number {
    this.state = (this.state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.state ^ (this.state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return (bits ^ (bits >>> 15)) >>> 0;
  }

  chance(rate: number): boolean {
    return rate > 0 && this.#next() < rate * 2 ** 32;
  }

  /** Eight hex digits, which do not repeat within 2^32 draws. */
  hex(): string {
    return this.#next().toString(16).padStart(8, '0');
  }

  uuid(): string {
    const [a, b] = [this.hex(), this.hex()];
    return `${this.hex()}-${a.slice(0, 4)}-${a.slice(4)}-${b.slice(0, 4)}-${b.slice(4)}${this.hex()}`;
  }
}
