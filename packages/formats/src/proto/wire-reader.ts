import { Buffer } from 'node:buffer';
import { HEAP_BYTES } from '@haft/core/internal';
import type { HeapBudget } from '../io/heap-budget.js';

const MAX_VARINT_BYTES = 10;

/** The tag of a string in field 1, which is a map entry's key. */
const KEY_TAG = 0x0a;
const UNDERSCORE = 0x5f;

export interface DecodeOptions {
  /** Leaves out the attributes whose names start with `_`. Graphs are full of them, and no op reads them. */
  readonly skipsHints?: boolean;
}

let strictUtf8: { decode(bytes: Uint8Array): string } | undefined;

/** Reads the values of protobuf's binary format, never beyond `limit`. Throws a plain `Error` that says what is wrong. */
export class WireReader {
  position = 0;
  /** The end of the message that is being read. */
  limit: number;
  readonly #bytes: Uint8Array;
  readonly #text: Buffer;
  readonly #view: DataView;

  constructor(
    { buffer, byteOffset, length }: Uint8Array,
    readonly budget: HeapBudget,
    readonly options: DecodeOptions = {},
  ) {
    // A Buffer's `slice` does not copy, and its views are slower to make.
    this.#bytes = new Uint8Array(buffer, byteOffset, length);
    this.#text = Buffer.from(buffer, byteOffset, length);
    this.#view = new DataView(buffer, byteOffset, length);
    this.limit = length;
  }

  /** Moves past so many bytes, and gives their start. */
  take(length: number): number {
    const start = this.position;
    if (length > this.limit - start) throw new Error(`the value at byte ${start} runs past the end of its message`);
    this.position = start + length;
    return start;
  }

  /** Exact up to 2^53, which is all that a tag or a length may be. */
  size(): number {
    let value = 0;
    for (let count = 0, scale = 1; count < MAX_VARINT_BYTES; count++, scale *= 128) {
      const byte = this.#bytes[this.take(1)];
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    throw new Error(`the number before byte ${this.position} is too long`);
  }

  /** Whether the value that follows is a map entry with a short key that starts with `_`. */
  isAtHint(): boolean {
    const start = this.position;
    const length = this.size();
    const entry = this.position;
    this.position = start;
    const bytes = this.#bytes;
    const hasShortKey = length > 2 && bytes[entry] === KEY_TAG && bytes[entry + 1] > 0 && bytes[entry + 1] < 0x80;
    return hasShortKey && bytes[entry + 2] === UNDERSCORE;
  }

  uint64(): bigint {
    const start = this.position;
    const near = this.size();
    if (near <= Number.MAX_SAFE_INTEGER) return BigInt(near);
    let value = 0n;
    for (let at = this.position - 1; at >= start; at--) value = (value << 7n) | BigInt(this.#bytes[at] & 0x7f);
    return BigInt.asUintN(64, value);
  }

  /** The low 32 bits. */
  int32(): number {
    const start = this.position;
    const near = this.size();
    if (near <= Number.MAX_SAFE_INTEGER) return near | 0;
    this.position = start;
    return Number(BigInt.asIntN(32, this.uint64()));
  }

  fixed32(): number {
    return this.#view.getUint32(this.take(4), true);
  }

  float(): number {
    return this.#view.getFloat32(this.take(4), true);
  }

  double(): number {
    return this.#view.getFloat64(this.take(8), true);
  }

  /** A view, not a copy. */
  bytes(): Uint8Array {
    this.budget.spend(HEAP_BYTES.view);
    return this.#bytes.subarray(this.take(this.size()), this.position);
  }

  string(): string {
    const start = this.take(this.size());
    const end = this.position;
    this.budget.spend(HEAP_BYTES.string + end - start);
    let bits = 0;
    for (let at = start; at < end; at++) bits |= this.#bytes[at];
    if (bits < 0x80) return this.#text.toString('latin1', start, end);
    strictUtf8 ??= new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });
    return strictUtf8.decode(this.#bytes.subarray(start, end));
  }
}
