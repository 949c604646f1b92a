/** Gathers little-endian fields. The opposite of `ByteReader`. */
export class ByteWriter {
  length = 0;
  #bytes = new Uint8Array(64);

  bytes(bytes: Uint8Array): this {
    const start = this.#grow(bytes.length);
    this.#bytes.set(bytes, start);
    return this;
  }

  uint(size: number, value: number): this {
    const start = this.#grow(size);
    for (let i = 0, rest = value; i < size; i++, rest = Math.floor(rest / 256)) this.#bytes[start + i] = rest % 256;
    return this;
  }

  varint(value: number): this {
    let rest = value;
    for (; rest >= 128; rest = Math.floor(rest / 128)) this.uint(1, 128 + (rest % 128));
    return this.uint(1, rest);
  }

  finish(): Uint8Array {
    return this.#bytes.subarray(0, this.length);
  }

  #grow(count: number): number {
    const start = this.length;
    this.length += count;
    if (this.length > this.#bytes.length) {
      const larger = new Uint8Array(Math.max(this.length, 2 * this.#bytes.length));
      larger.set(this.#bytes);
      this.#bytes = larger;
    }
    return start;
  }
}
