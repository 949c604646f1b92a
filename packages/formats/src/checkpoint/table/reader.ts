import { HEAP_BYTES } from '@haft/core/internal';
import { ByteReader } from '../../io/byte-reader.js';
import { ByteWriter } from '../../io/byte-writer.js';
import { dataLoss } from '../../io/errors.js';
import { HeapBudget } from '../../io/heap-budget.js';
import type { InputFile } from '../../io/read.js';
import { crc32c, mask } from '../crc32c.js';
import { FOOTER_BYTES, MAGIC, type Range, SNAPPY, type TableEntry, TRAILER_BYTES, UNCOMPRESSED } from './format.js';
import { unsnappy } from './snappy.js';

/** A writer ends a block once it passes 256 KiB, so every key of a block lies within this much of its start. */
const HEAD_BYTES = 2 ** 20;
/** How many times its own size a block's keys may take. A writer restarts every 16 keys, and so stays below 16. */
const MAX_KEY_EXPANSION = 64;

/** A value that may be too large to hold. */
export interface TableValue {
  readonly length: number;
  /** Its first bytes, which may be all of them. */
  readonly head: Uint8Array;
  /** A part of it, as `InputFile.chunks` gives one. The checksum is known to be right only after the last chunk. */
  chunks(file: InputFile, range: Range): AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

/** An entry's key and value, and what its reader then makes of them. */
const ENTRY_HEAP_BYTES = 4 * HEAP_BYTES.object;

interface Trailer {
  readonly compression: number;
  readonly checksum: number;
}

function readRange(reader: ByteReader): Range {
  return { offset: reader.varint(), length: reader.varint() };
}

/** The keys in `bytes` and where their values lie. The last value may end beyond `bytes`. */
function* scan(bytes: Uint8Array, path: string): Generator<{ key: Uint8Array } & Range> {
  const reader = new ByteReader(bytes, path);
  let budget = MAX_KEY_EXPANSION * bytes.length;
  for (let previous = new Uint8Array(0); reader.remaining > 0; ) {
    const [shared, unshared, length] = [reader.varint(), reader.varint(), reader.varint()];
    const tail = reader.bytes(unshared);
    budget -= shared;
    if (shared > previous.length || budget < 0) throw dataLoss(`${path} is damaged: a key in it is malformed.`);
    const key = Buffer.concat([previous.subarray(0, shared), tail]);
    yield { key, offset: reader.position, length };
    reader.position += length;
    previous = key;
  }
}

function* entriesIn(block: Uint8Array, path: string): Generator<TableEntry> {
  const restartCount = new ByteReader(block.subarray(-4), path).uint(4);
  const end = block.length - 4 * (restartCount + 1);
  if (end < 0) throw dataLoss(`${path} is damaged: a block in it is malformed.`);
  for (const { key, offset, length } of scan(block.subarray(0, end), path)) {
    if (offset + length > end) throw dataLoss(`${path} is damaged: a value in it runs past its block.`);
    yield { key, value: block.subarray(offset, offset + length) };
  }
}

async function readTrailer(file: InputFile, { offset, length }: Range): Promise<Trailer> {
  const reader = new ByteReader(await file.read(offset + length, TRAILER_BYTES), file.path);
  return { compression: reader.uint(1), checksum: reader.uint(4) };
}

function verify(file: InputFile, crc: number, { compression, checksum }: Trailer): void {
  if (mask(crc32c(Uint8Array.of(compression), crc)) === checksum) return;
  throw dataLoss(`${file.path} is damaged: a block in it does not match its checksum.`);
}

async function readBlock(file: InputFile, range: Range): Promise<Uint8Array> {
  const trailer = await readTrailer(file, range);
  const stored = await file.read(range.offset, range.length);
  verify(file, crc32c(stored), trailer);
  if (trailer.compression === UNCOMPRESSED) return stored;
  if (trailer.compression === SNAPPY) return unsnappy(stored, file.path);
  throw dataLoss(`${file.path} is damaged: a block in it has the unknown compression ${trailer.compression}.`);
}

/** Reads all of a block for its checksum, and yields the part that is wanted. */
async function* streamBlock(file: InputFile, block: Range, wanted: Range): AsyncGenerator<Uint8Array> {
  const cuts = [0, wanted.offset, wanted.offset + wanted.length, block.length];
  let crc = 0;
  for (let part = 0; part < 3; part++) {
    for await (const chunk of file.chunks(block.offset + cuts[part], cuts[part + 1] - cuts[part])) {
      crc = crc32c(chunk, crc);
      if (part === 1) yield chunk;
    }
  }
  verify(file, crc, await readTrailer(file, block));
}

async function findInLargeBlock(file: InputFile, block: Range, key: Uint8Array): Promise<TableValue | undefined> {
  const head = await file.read(block.offset, HEAD_BYTES);
  for (const { key: found, offset, length } of scan(head, file.path)) {
    if (Buffer.compare(found, key) !== 0) continue;
    if (offset + length > block.length) throw dataLoss(`${file.path} is damaged: a value in it runs past its block.`);
    return {
      length,
      head: head.slice(offset, offset + length),
      chunks: (source, range) => streamBlock(source, block, { offset: offset + range.offset, length: range.length }),
    };
  }
  return undefined;
}

/** A table's index. It holds no file open, so each method is given the file again. */
export class Table {
  /** For each data block, in order, a key that none of its own exceeds. */
  readonly #blocks: readonly { readonly limit: Uint8Array; readonly range: Range }[];

  private constructor(index: Uint8Array, path: string) {
    let end = 0;
    const budget = new HeapBudget(path);
    this.#blocks = Array.from(entriesIn(index, path), ({ key, value }) => {
      budget.spend(ENTRY_HEAP_BYTES);
      const range = readRange(new ByteReader(value, path));
      if (range.offset < end) throw dataLoss(`${path} is damaged: its blocks overlap.`);
      end = range.offset + range.length + TRAILER_BYTES;
      return { limit: key, range };
    });
  }

  static async open(file: InputFile): Promise<Table> {
    const footer = await file.read(Math.max(0, file.size - FOOTER_BYTES), Math.min(file.size, FOOTER_BYTES));
    if (footer.length < FOOTER_BYTES || Buffer.compare(footer.subarray(-MAGIC.length), MAGIC) !== 0) {
      throw dataLoss(`${file.path} is not a TensorFlow checkpoint, or is cut short: it does not end as one does.`);
    }
    const reader = new ByteReader(footer, file.path);
    const [, index] = [readRange(reader), readRange(reader)];
    return new Table(await readBlock(file, index), file.path);
  }

  async entries(file: InputFile): Promise<TableEntry[]> {
    const entries: TableEntry[] = [];
    const budget = new HeapBudget(file.path);
    for (const { range } of this.#blocks) {
      for (const entry of entriesIn(await readBlock(file, range), file.path)) {
        const isSorted = entries.length === 0 || Buffer.compare(entries[entries.length - 1].key, entry.key) < 0;
        if (!isSorted) throw dataLoss(`${file.path} is damaged: its keys are out of order.`);
        budget.spend(ENTRY_HEAP_BYTES + entry.key.length);
        entries.push(entry);
      }
    }
    return entries;
  }

  async find(file: InputFile, key: Uint8Array): Promise<TableValue | undefined> {
    const block = this.#blocks.find(({ limit }) => Buffer.compare(limit, key) >= 0)?.range;
    if (block === undefined) return undefined;
    if (block.length > HEAD_BYTES && (await readTrailer(file, block)).compression === UNCOMPRESSED) {
      return findInLargeBlock(file, block, key);
    }
    for (const entry of entriesIn(await readBlock(file, block), file.path)) {
      if (Buffer.compare(entry.key, key) !== 0) continue;
      // A view would keep the whole block alive.
      const head = entry.value.length > HEAD_BYTES ? entry.value : entry.value.slice();
      return { length: head.length, head, chunks: (_, { offset, length }) => [head.subarray(offset, offset + length)] };
    }
    return undefined;
  }
}

export async function readWhole(file: InputFile, value: TableValue): Promise<Uint8Array> {
  const whole = new ByteWriter();
  for await (const chunk of value.chunks(file, { offset: 0, length: value.length })) whole.bytes(chunk);
  return whole.finish();
}
