import { pipeline } from 'node:stream';
import { crc32, createInflateRaw } from 'node:zlib';
import { HEAP_BYTES, invalidArgument, unimplemented } from '@haft/core/internal';
import { ByteReader } from '../io/byte-reader.js';
import { dataLoss, fileError } from '../io/errors.js';
import { HeapBudget } from '../io/heap-budget.js';
import type { InputFile } from '../io/read.js';
import * as zip from './zip-format.js';

const END_BYTES = 22;
const LOCATOR_BYTES = 20;
const END_64_BYTES = 56;
const LOCAL_HEADER_BYTES = 30;
const MAX_COMMENT_BYTES = 0xffff;
const ENCRYPTED = 1;
/** Deflate cannot do better. */
const MAX_RATIO = 1032;
const INFLATED_CHUNK_BYTES = 2 ** 18;

function damaged(file: InputFile, reason: string): Error {
  return dataLoss(`${file.path} is damaged: ${reason}.`);
}

async function readRecord(file: InputFile, offset: number, length: number, signature: number): Promise<Buffer> {
  const record = Buffer.from(await file.read(offset, length));
  if (record.readUInt32LE(0) !== signature)
    throw damaged(file, `the record at offset ${offset} is not where it should be`);
  return record;
}

async function readDirectory(file: InputFile): Promise<{ bytes: Uint8Array; offset: number }> {
  const tailLength = Math.min(file.size, LOCATOR_BYTES + END_BYTES + MAX_COMMENT_BYTES);
  const tail = Buffer.from(await file.read(file.size - tailLength, tailLength));
  let end = tail.length - END_BYTES;
  while (end >= 0 && tail.readUInt32LE(end) !== zip.END) end--;
  if (end < 0) {
    const start = Buffer.from(await file.read(0, Math.min(file.size, 6))).toString('latin1');
    if (start.startsWith('PK')) throw dataLoss(`${file.path} is cut short: it has no list of its members.`);
    throw invalidArgument(
      `${file.path} is not a .npz file${start.endsWith('NUMPY') ? ', but a .npy. Use readNpy' : ''}.`,
    );
  }
  let [length, offset] = [tail.readUInt32LE(end + 12), tail.readUInt32LE(end + 16)];
  if (end >= LOCATOR_BYTES && tail.readUInt32LE(end - LOCATOR_BYTES) === zip.END_64_LOCATOR) {
    const record = await readRecord(file, Number(tail.readBigUInt64LE(end - 12)), END_64_BYTES, zip.END_64);
    [length, offset] = [Number(record.readBigUInt64LE(40)), Number(record.readBigUInt64LE(48))];
  }
  return { bytes: await file.read(offset, length), offset };
}

function zip64Fields(extra: Uint8Array, path: string): ByteReader {
  const reader = new ByteReader(extra, path);
  while (reader.remaining >= 4) {
    const id = reader.uint(2);
    const body = reader.bytes(reader.uint(2));
    if (id === zip.ZIP_64_EXTRA) return new ByteReader(body, path);
  }
  return reader;
}

function readMember(file: InputFile, reader: ByteReader): zip.Member {
  const fixed = Buffer.from(reader.bytes(46));
  if (fixed.readUInt32LE(0) !== zip.DIRECTORY_ENTRY) throw damaged(file, 'its list of members is malformed');
  const [name, extra] = [28, 30, 32].map((at) => reader.bytes(fixed.readUInt16LE(at)));
  const wide = zip64Fields(extra, file.path);
  const [size, packedSize, offset] = [24, 20, 42].map((at) =>
    fixed.readUInt32LE(at) === zip.ALL_ONES ? wide.uint(8) : fixed.readUInt32LE(at),
  );
  const method = fixed.readUInt16LE(10);
  if (fixed.readUInt16LE(8) & ENCRYPTED) throw unimplemented(`${file.path} is encrypted.`);
  if (method !== zip.STORED && method !== zip.DEFLATED) {
    throw unimplemented(`${file.path} uses zip's compression method ${method}. Save it with np.savez_compressed.`);
  }
  if (method === zip.STORED ? size !== packedSize : size > MAX_RATIO * packedSize) {
    throw damaged(file, `a member of ${packedSize} bytes cannot unpack to ${size}`);
  }
  return { name: Buffer.from(name).toString(), method, crc: fixed.readUInt32LE(16), size, packedSize, offset };
}

/** The members, no two of which share bytes: that is how the worst zip bombs are made. */
export async function listMembers(file: InputFile): Promise<zip.Member[]> {
  const directory = await readDirectory(file);
  const reader = new ByteReader(directory.bytes, file.path);
  const members: zip.Member[] = [];
  const budget = new HeapBudget(file.path);
  while (reader.remaining > 0) {
    const member = readMember(file, reader);
    budget.spend(HEAP_BYTES.object + member.name.length);
    members.push(member);
  }
  let limit = directory.offset;
  for (const { offset, packedSize } of members.toSorted((a, b) => b.offset - a.offset)) {
    if (offset + LOCAL_HEADER_BYTES + packedSize > limit) throw damaged(file, 'its members overlap');
    limit = offset;
  }
  return members;
}

function inflate(packed: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  async function* copies(): AsyncGenerator<Uint8Array> {
    for await (const chunk of packed) yield chunk.slice();
  }
  // A failure reaches whoever iterates.
  return pipeline(copies, createInflateRaw({ chunkSize: INFLATED_CHUNK_BYTES }), () => {});
}

/** Unpacks only as far as is asked for. The checksum is tested after the last chunk. */
export async function* unpack(file: InputFile, member: zip.Member, subject: string): AsyncGenerator<Uint8Array> {
  const header = await readRecord(file, member.offset, LOCAL_HEADER_BYTES, zip.LOCAL_HEADER);
  const nameOffset = member.offset + LOCAL_HEADER_BYTES;
  const name = Buffer.from(await file.read(nameOffset, header.readUInt16LE(26)));
  if (name.toString() !== member.name) throw damaged(file, `the member '${member.name}' has two names`);
  const packed = file.chunks(nameOffset + name.length + header.readUInt16LE(28), member.packedSize);
  let crc = 0;
  try {
    for await (const chunk of member.method === zip.STORED ? packed : inflate(packed)) {
      crc = crc32(chunk, crc);
      yield chunk;
    }
  } catch (error) {
    throw fileError(error, `Cannot unpack ${subject}`);
  }
  if (crc !== member.crc) throw dataLoss(`${subject} is damaged: it does not match its checksum.`);
}
