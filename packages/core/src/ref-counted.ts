import { failedPrecondition } from './status.js';

/** Starts with one reference, its maker's, and is destroyed when the last one goes. */
export abstract class RefCounted {
  #count = 1;

  get refCount(): number {
    return this.#count;
  }

  ref(): this {
    if (this.#count === 0) throw failedPrecondition(`This ${this.constructor.name} was already released.`);
    this.#count++;
    return this;
  }

  unref(): void {
    if (this.#count === 0) throw failedPrecondition(`This ${this.constructor.name} was already released.`);
    if (--this.#count === 0) this.destroy();
  }

  /** Lets go of what this holds. Called once. */
  protected destroy(): void {}
}

export function unrefAll(values: Iterable<RefCounted | null | undefined>): void {
  for (const value of values) value?.unref();
}
