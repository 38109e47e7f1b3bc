/** A repository can hold hundreds of templates, and their notes would bury the findings. */
const MAX_OF_A_TOPIC = 20;

/** Collects what a user should know about the input. Each note is kept once. */
export class Notes {
  readonly #byTopic = new Map<string, Set<string>>();

  /** `topic` is a plural that follows "more", as in "12 more files that cannot be parsed". */
  add(topic: string, note: string): void {
    this.#byTopic.set(topic, (this.#byTopic.get(topic) ?? new Set<string>()).add(note));
  }

  list(): string[] {
    return [...this.#byTopic].flatMap(([topic, notes]) => {
      if (notes.size <= MAX_OF_A_TOPIC + 1) return [...notes];
      return [...[...notes].slice(0, MAX_OF_A_TOPIC), `there are ${notes.size - MAX_OF_A_TOPIC} more ${topic}`];
    });
  }
}
