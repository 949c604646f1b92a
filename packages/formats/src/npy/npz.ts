import { StatusError } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { type Context, defaultContext, type Tensor } from '@haft/tensor';
import { describe, requireOptions } from '@haft/tensor/internal';
import { dataLoss } from '../io/errors.js';
import { allComputed, type Named, type Snapshot, withSnapshot } from '../io/named-tensors.js';
import { contextOf, type InputFile, type ReadOptions, toPath, withFile } from '../io/read.js';
import { writeAtomically } from '../io/write.js';
import { encodeArray, readArray } from './array.js';
import type { Member } from './zip-format.js';
import { listMembers, unpack } from './zip-reader.js';
import { encodeZip } from './zip-writer.js';

const SUFFIX = '.npy';
const MAX_NAME_BYTES = 0xffff - SUFFIX.length;
const ALWAYS_ALLOWED_BYTES = 2 ** 28;
const ALLOWED_RATIO = 100;

/** The options of `readNpz`. */
export interface ReadNpzOptions extends ReadOptions {
  /** How much the arrays may unpack to. The default is 256 MiB or 100 times the file's size, whichever is more. */
  readonly maxBytes?: number;
}

/** The options of `writeNpz`. */
export interface WriteNpzOptions {
  /** Whether to deflate the arrays, as `np.savez_compressed` does. The default is false. */
  readonly compress?: boolean;
}

async function listArrays(file: InputFile, maxBytes: number | undefined): Promise<Member[]> {
  const members = await listMembers(file);
  // macOS adds a file of attributes for each file that it zips.
  const arrays = members.filter(({ name }) => name.endsWith(SUFFIX) && !name.startsWith('__MACOSX/'));
  if (arrays.length === 0 && members.length > 0)
    throw invalidArgument(`${file.path} is a zip with no .npy file in it.`);
  const total = arrays.reduce((sum, { size }) => sum + size, 0);
  const limit = maxBytes ?? Math.max(ALWAYS_ALLOWED_BYTES, ALLOWED_RATIO * file.size);
  if (total <= limit) return arrays;
  throw new StatusError(
    'RESOURCE_EXHAUSTED',
    `${file.path} has ${file.size} bytes but unpacks to ${total}, over the limit of ${limit}. ` +
      `If you trust it, pass { maxBytes: ${total} }.`,
  );
}

async function readArrays(file: InputFile, members: readonly Member[], context: Context): Promise<Map<string, Tensor>> {
  const tensors = new Map<string, Tensor>();
  try {
    for (const member of members) {
      const name = member.name.slice(0, -SUFFIX.length);
      const subject = `'${name}' in ${file.path}`;
      if (tensors.has(name)) throw dataLoss(`${subject} is there twice.`);
      tensors.set(name, await readArray(unpack(file, member, subject), member.size, context, subject));
    }
    return tensors;
  } catch (error) {
    for (const tensor of tensors.values()) tensor.dispose();
    throw error;
  }
}

/** Reads every array that `np.savez` or `np.savez_compressed` wrote, by name. */
export async function readNpz(path: string | URL, options?: ReadNpzOptions): Promise<Record<string, Tensor>> {
  const context = contextOf(options, 'readNpz') ?? defaultContext();
  const maxBytes = options?.maxBytes;
  if (maxBytes !== undefined && !(typeof maxBytes === 'number' && maxBytes >= 0)) {
    throw invalidArgument(`readNpz: maxBytes must be a number of bytes, not ${describe(maxBytes)}.`);
  }
  return withFile(toPath(path, 'readNpz'), async (file) =>
    Object.fromEntries(await readArrays(file, await listArrays(file, maxBytes), context)),
  );
}

function* encodeArrays(snapshot: Snapshot): Generator<[string, Uint8Array[]]> {
  for (const [name, handle] of snapshot) {
    if (Buffer.byteLength(name) > MAX_NAME_BYTES) throw invalidArgument('writeNpz: a name is too long for a zip file.');
    yield [name + SUFFIX, encodeArray(handle.resolve(), `writeNpz: '${name}'`)];
  }
}

/** As `writeNpy`, for several tensors by name. The values are those at the call. */
export async function writeNpz(path: string | URL, tensors: Named<Tensor>, options?: WriteNpzOptions): Promise<void> {
  requireOptions(options, 'writeNpz');
  const target = toPath(path, 'writeNpz');
  await withSnapshot(tensors, 'writeNpz', async (snapshot) => {
    await allComputed(snapshot);
    await writeAtomically(target, encodeZip(encodeArrays(snapshot), options?.compress ?? false));
  });
}
