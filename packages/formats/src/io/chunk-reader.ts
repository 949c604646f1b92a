import { dataLoss } from './errors.js';

/** Cuts a stream of chunks of any size into pieces of the sizes asked for. */
export class ChunkReader {
  /** How many bytes are left of the length that the stream was declared to have. */
  remaining: number;
  readonly #chunks: AsyncIterator<Uint8Array>;
  readonly #subject: string;
  #chunk: Uint8Array = new Uint8Array(0);

  constructor(chunks: AsyncIterator<Uint8Array>, length: number, subject: string) {
    this.remaining = length;
    this.#chunks = chunks;
    this.#subject = subject;
  }

  async take(length: number): Promise<Uint8Array> {
    if (length > this.remaining) throw dataLoss(`${this.#subject} is cut short.`);
    return this.fill(new Uint8Array(length));
  }

  /** Returns `target`. */
  async fill(target: Uint8Array): Promise<Uint8Array> {
    for (let done = 0; done < target.length; ) {
      if (!(await this.#hasMore())) throw dataLoss(`${this.#subject} is cut short.`);
      const part = this.#chunk.subarray(0, target.length - done);
      target.set(part, done);
      this.#chunk = this.#chunk.subarray(part.length);
      done += part.length;
    }
    this.remaining -= target.length;
    return target;
  }

  /** Runs the stream to its end, where it may check itself. */
  async finish(): Promise<void> {
    if (await this.#hasMore()) throw dataLoss(`${this.#subject} is longer than it declares.`);
  }

  async #hasMore(): Promise<boolean> {
    while (this.#chunk.length === 0) {
      const { done, value } = await this.#chunks.next();
      if (done) return false;
      this.#chunk = value;
    }
    return true;
  }
}
