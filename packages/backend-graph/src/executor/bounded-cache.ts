interface Disposable {
  dispose(): void;
}

/**
 * Keeps between `capacity` and twice `capacity` of the most recently used entries, in two generations, so that a hit
 * costs one lookup. The caller confirms that an entry is the one that it wanted; a colliding entry is replaced.
 */
export class BoundedCache<Entry extends Disposable> {
  #young = new Map<number, Entry>();
  #old = new Map<number, Entry>();

  constructor(private readonly capacity: number) {}

  get(hash: number): Entry | undefined {
    const entry = this.#young.get(hash);
    if (entry !== undefined) return entry;
    const aged = this.#old.get(hash);
    if (aged === undefined) return undefined;
    this.#old.delete(hash);
    this.set(hash, aged);
    return aged;
  }

  set(hash: number, entry: Entry): void {
    this.#young.get(hash)?.dispose();
    this.#young.delete(hash);
    if (this.#young.size >= this.capacity) {
      for (const evicted of this.#old.values()) evicted.dispose();
      this.#old = this.#young;
      this.#young = new Map();
    }
    this.#young.set(hash, entry);
  }

  clear(): void {
    for (const entry of [...this.#young.values(), ...this.#old.values()]) entry.dispose();
    this.#young.clear();
    this.#old.clear();
  }
}
