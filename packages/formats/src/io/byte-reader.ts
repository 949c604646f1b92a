import { dataLoss } from './errors.js';

const MAX_VARINT_BYTES = 10;

/** Reads little-endian fields in turn. Reading past the end is DATA_LOSS, and the message starts with `subject`. */
export class ByteReader {
  position = 0;
  readonly #bytes: Uint8Array;
  readonly #subject: string;

  constructor(bytes: Uint8Array, subject: string) {
    this.#bytes = bytes;
    this.#subject = subject;
  }

  get remaining(): number {
    return this.#bytes.length - this.position;
  }

  /** A view, not a copy. */
  bytes(length: number): Uint8Array {
    const start = this.#advance(length);
    return this.#bytes.subarray(start, start + length);
  }

  /** An unsigned integer of `size` bytes. One above 2^53 is rounded, and so too large for any size check. */
  uint(size: number): number {
    const start = this.#advance(size);
    let value = 0;
    for (let i = size - 1; i >= 0; i--) value = value * 256 + this.#bytes[start + i];
    return value;
  }

  /** Rounded as `uint` is. */
  varint(): number {
    let value = 0;
    for (let i = 0, scale = 1; i < MAX_VARINT_BYTES; i++, scale *= 128) {
      const byte = this.#bytes[this.#advance(1)];
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    throw dataLoss(`${this.#subject} is damaged: a number in it has no end.`);
  }

  #advance(length: number): number {
    if (length > this.remaining) throw dataLoss(`${this.#subject} is damaged: it ends too soon.`);
    this.position += length;
    return this.position - length;
  }
}
