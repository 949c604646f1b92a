// Lays a table out as TensorFlow does, to the byte.

import { ByteWriter } from '../../io/byte-writer.js';
import { crc32c, mask } from '../crc32c.js';
import { FOOTER_BYTES, MAGIC, type TableEntry, UNCOMPRESSED } from './format.js';

const BLOCK_BYTES = 2 ** 18;
const DATA_RESTART_INTERVAL = 16;

function sharedLength(a: Uint8Array, b: Uint8Array): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

class Block {
  count = 0;
  readonly #restartInterval: number;
  readonly #restarts = [0];
  readonly #writer = new ByteWriter();
  #lastKey: Uint8Array = new Uint8Array(0);

  constructor(restartInterval: number) {
    this.#restartInterval = restartInterval;
  }

  get size(): number {
    return this.#writer.length + 4 * (this.#restarts.length + 1);
  }

  add({ key, value }: TableEntry): void {
    const isRestart = this.count > 0 && this.count % this.#restartInterval === 0;
    if (isRestart) this.#restarts.push(this.#writer.length);
    const shared = isRestart ? 0 : sharedLength(key, this.#lastKey);
    const tail = key.subarray(shared);
    this.#writer.varint(shared).varint(tail.length).varint(value.length).bytes(tail).bytes(value);
    this.#lastKey = key;
    this.count++;
  }

  /** Returns the block's place, encoded. */
  appendTo(file: ByteWriter): Uint8Array {
    for (const word of [...this.#restarts, this.#restarts.length]) this.#writer.uint(4, word);
    const place = new ByteWriter().varint(file.length).varint(this.#writer.length).finish();
    const bytes = this.#writer.uint(1, UNCOMPRESSED).finish();
    file.bytes(bytes).uint(4, mask(crc32c(bytes)));
    return place;
  }
}

/** A short key that is at least `key`, and less than `next`. */
function separator(key: Uint8Array, next: Uint8Array | undefined): Uint8Array {
  const at = next === undefined ? key.findIndex((byte) => byte < 0xff) : sharedLength(key, next);
  const canShorten = at >= 0 && at < key.length && (next === undefined || key[at] + 1 < next[at]);
  return canShorten ? Buffer.concat([key.subarray(0, at), Uint8Array.of(key[at] + 1)]) : key;
}

export function encodeTable(entries: readonly TableEntry[]): Uint8Array {
  const sorted = entries.toSorted((a, b) => Buffer.compare(a.key, b.key));
  const file = new ByteWriter();
  const index = new Block(1);
  let block = new Block(DATA_RESTART_INTERVAL);
  for (const [i, entry] of sorted.entries()) {
    block.add(entry);
    const next = sorted.at(i + 1);
    if (block.size < BLOCK_BYTES && next !== undefined) continue;
    index.add({ key: separator(entry.key, next?.key), value: block.appendTo(file) });
    block = new Block(DATA_RESTART_INTERVAL);
  }
  const places = Buffer.concat([new Block(1).appendTo(file), index.appendTo(file)], FOOTER_BYTES - MAGIC.length);
  return file.bytes(places).bytes(MAGIC).finish();
}
