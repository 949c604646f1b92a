import { type PartialShape, StatusError } from '@haft/core';
import { internalError, invalidArgument } from '@haft/core/internal';
import type { NativeChannel } from '../../addon.js';

/** native/base/wire.h says how values are spelt, and native/channel/protocol.h where they stand. */
const WORD = 8;
const [REQUEST_END, REPLY_END, HEADER_END] = [0, WORD, 2 * WORD];
const HALF_RANGE = 2 ** 32;
const UTF8 = new TextDecoder('utf-8', { ignoreBOM: true });

function padded(length: number): number {
  return Math.ceil(length / WORD) * WORD;
}

/** Reads fields one after another. */
export class Reader {
  constructor(
    private readonly view: DataView,
    private position: number,
    private readonly end: number,
  ) {}

  static of(bytes: Uint8Array): Reader {
    return new Reader(new DataView(bytes.buffer), bytes.byteOffset, bytes.byteOffset + bytes.length);
  }

  /** One beyond 2^53 is rounded. */
  int(): number {
    const at = this.#take(WORD);
    const [low, high] = [this.view.getUint32(at, true), this.view.getInt32(at + 4, true)];
    return high === 0 ? low : high * HALF_RANGE + low;
  }

  bigInt(): bigint {
    return this.view.getBigInt64(this.#take(WORD), true);
  }

  bool(): boolean {
    return this.int() !== 0;
  }

  float(): number {
    return this.view.getFloat64(this.#take(WORD), true);
  }

  /** A view of the lane, which the next request overwrites. */
  bytes(): Uint8Array {
    const length = this.int();
    return new Uint8Array(this.view.buffer, this.#take(padded(length)), length);
  }

  text(): string {
    return UTF8.decode(this.bytes());
  }

  shape(): PartialShape {
    const rank = this.int();
    if (rank < 0) return null;
    return this.#repeat(rank, () => {
      const size = this.int();
      if (size < -1 || !Number.isSafeInteger(size)) throw invalidArgument(`A shape cannot have the size ${size}.`);
      return size === -1 ? null : size;
    });
  }

  list<T>(read: (reader: Reader) => T): T[] {
    return this.#repeat(this.int(), read);
  }

  #repeat<T>(count: number, read: (reader: Reader) => T): T[] {
    const elements: T[] = [];
    for (let i = 0; i < count; i++) elements.push(read(this));
    return elements;
  }

  #take(length: number): number {
    const start = this.position;
    if (!(length >= 0 && length <= this.end - start)) throw internalError('A request from the C library ended early.');
    this.position += length;
    return start;
  }
}

/** The memory of one lane. It reads the request there, and writes the reply behind it. */
export class Lane {
  #view: DataView;
  #replyStart = 0;
  #position = 0;

  constructor(
    private readonly channel: NativeChannel,
    private readonly index: number,
  ) {
    this.#view = this.#map(HEADER_END);
  }

  /** Starts on a new request, which ends with the objects that the library has let go of, and their count. */
  open(drop: (id: number) => void): Reader {
    const end = new Reader(this.#view, REQUEST_END, HEADER_END).int();
    if (end > this.#view.byteLength) this.#view = this.#map(end);
    const count = this.#view.getUint32(end - WORD, true);
    const start = end - (count + 1) * WORD;
    for (let i = 0; i < count; i++) drop(this.#view.getUint32(start + i * WORD, true));
    this.#replyStart = end;
    return new Reader(this.#view, HEADER_END, start);
  }

  /** Drops what has been written of the reply. */
  restart(): this {
    this.#position = this.#replyStart;
    return this;
  }

  send(): void {
    this.#setInt(REPLY_END, this.#position);
    this.channel.answer(this.index);
  }

  int(value: number): this {
    this.#setInt(this.#extend(WORD), value);
    return this;
  }

  bigInt(value: bigint): this {
    const at = this.#extend(WORD);
    this.#view.setBigInt64(at, value, true);
    return this;
  }

  bool(value: boolean): this {
    return this.int(value ? 1 : 0);
  }

  float(value: number): this {
    const at = this.#extend(WORD);
    this.#view.setFloat64(at, value, true);
    return this;
  }

  bytes(bytes: Uint8Array): this {
    const at = this.int(bytes.length).#extend(padded(bytes.length));
    new Uint8Array(this.#view.buffer, at, bytes.length).set(bytes);
    return this;
  }

  text(text: string): this {
    return this.bytes(Buffer.from(text));
  }

  shape(shape: PartialShape): this {
    this.int(shape === null ? -1 : shape.length);
    for (const size of shape ?? []) this.int(size ?? -1);
    return this;
  }

  list<T>(elements: readonly T[], write: (element: T) => unknown): this {
    this.int(elements.length);
    for (const element of elements) write(element);
    return this;
  }

  #setInt(at: number, value: number): void {
    this.#view.setUint32(at, value, true);
    this.#view.setInt32(at + 4, Math.floor(value / HALF_RANGE), true);
  }

  #extend(length: number): number {
    const start = this.#position;
    if (start + length > this.#view.byteLength) this.#view = this.#map(start + length);
    this.#position += length;
    return start;
  }

  #map(byteLength: number): DataView {
    const memory = this.channel.map(this.index, byteLength);
    if (memory !== undefined) return new DataView(memory);
    const message = `Cannot share ${byteLength} bytes with the program. One call carries at most 4 GiB.`;
    throw new StatusError('RESOURCE_EXHAUSTED', message);
  }
}

export type Reply = Pick<Lane, 'int' | 'bigInt' | 'bool' | 'float' | 'bytes' | 'text' | 'shape' | 'list'>;
