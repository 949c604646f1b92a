// Writes files so that a crash leaves either the earlier file or the new one, never a part.

import { randomBytes } from 'node:crypto';
import { type FileHandle, mkdir, open, rename, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { attempt } from './errors.js';
import { CHUNK_BYTES } from './read.js';

/** Each chunk is written before the next is asked for, so a source may reuse its memory. */
export type Chunks = Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

/** Views of `bytes`, small enough for any system call. */
export function inChunks(bytes: Uint8Array): Uint8Array[] {
  const length = Math.ceil(bytes.length / CHUNK_BYTES);
  return Array.from({ length }, (_, i) => bytes.subarray(i * CHUNK_BYTES, (i + 1) * CHUNK_BYTES));
}

export function temporaryPath(path: string): string {
  return `${path}.${randomBytes(6).toString('hex')}.tmp`;
}

async function append(handle: FileHandle, chunk: Uint8Array): Promise<void> {
  for (let done = 0; done < chunk.length; ) {
    done += (await handle.write(chunk, done, Math.min(chunk.length - done, CHUNK_BYTES))).bytesWritten;
  }
}

/** Creates a file, and the folders above it, and waits until it is on the disk. A failure leaves no file. */
export async function writeNew(path: string, chunks: Chunks): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  const handle = await open(path, 'wx');
  try {
    for await (const chunk of chunks) await append(handle, chunk);
    await handle.sync();
  } catch (error) {
    await rm(path, { force: true });
    throw error;
  } finally {
    await handle.close();
  }
}

/** Waits until changes to the names in a folder are on the disk, where the system has a way to. */
export async function syncFolder(folder: string): Promise<void> {
  const handle = await open(folder, 'r').catch(() => undefined);
  await handle?.sync().catch(() => undefined);
  await handle?.close();
}

export function writeAtomically(path: string, chunks: Chunks, temporary = temporaryPath(path)): Promise<void> {
  return attempt(`Cannot write ${path}`, async () => {
    await writeNew(temporary, chunks);
    try {
      await rename(temporary, path);
    } catch (error) {
      await rm(temporary, { force: true });
      throw error;
    }
    await syncFolder(dirname(path));
  });
}
