// Reads files that cannot be trusted. Every failure is a StatusError that names the file.

import { constants } from 'node:fs';
import { type FileHandle, open, readdir, stat } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { StatusError } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import type { Context } from '@haft/tensor';
import { checkContext, describe, requireOptions } from '@haft/tensor/internal';
import { attempt, dataLoss, fileError } from './errors.js';

/** The options that every reader of files takes. */
export interface ReadOptions {
  /** Where the tensors go. The default is the default context. */
  readonly context?: Context;
}

// What is used of Node's `Stats` and `FileHandle`. Naming those in a declaration would make users install Node's types.
interface PathKind {
  isFile(): boolean;
  isDirectory(): boolean;
}
interface ReadableHandle {
  read(target: Uint8Array, offset: number, length: number, position: number): Promise<{ bytesRead: number }>;
}

/** The most that is read into one piece of JavaScript memory. Protocol buffers have the same limit. */
export const MAX_READ_BYTES = 2 ** 31 - 1;

/** A multiple of every element size, and little enough work between two turns of the event loop. */
export const CHUNK_BYTES = 2 ** 22;

/** The path that a user gave to the function `op`, as a string. */
export function toPath(path: string | URL, op: string): string {
  if (typeof path === 'string' && path !== '') return path;
  if (path instanceof URL && path.protocol === 'file:') return fileURLToPath(path);
  throw invalidArgument(`${op}: expected a path or a file: URL, not ${path instanceof URL ? path : describe(path)}.`);
}

export function contextOf(options: ReadOptions | undefined, op: string): Context | undefined {
  requireOptions(options, op);
  if (options?.context !== undefined) checkContext(options.context, op);
  return options?.context;
}

/** What is at `path`, or undefined if nothing is. */
export async function statIfPresent(path: string): Promise<PathKind | undefined> {
  try {
    return await stat(path);
  } catch (cause) {
    const error = fileError(cause, `Cannot read ${path}`);
    if (error.code === 'NOT_FOUND') return undefined;
    throw error;
  }
}

/** The names in a folder, or none if there is no such folder. */
export async function listFolder(path: string): Promise<string[]> {
  if (!(await statIfPresent(path))?.isDirectory()) return [];
  return attempt(`Cannot list ${path}`, () => readdir(path));
}

export async function sizeOf(path: string): Promise<number> {
  return (await attempt(`Cannot read ${path}`, () => stat(path))).size;
}

export function checkRange({ path, size }: { path: string; size: number }, offset: number, length: number): void {
  if (offset >= 0 && length >= 0 && offset + length <= size) return;
  throw dataLoss(
    `${path} is cut short or damaged: it has ${size} bytes, but should have ${length} at offset ${offset}.`,
  );
}

/** Shorter ranges are read into memory of their own. */
const LEAST_LENT_BYTES = 2 ** 16;
const spareBuffers: WeakRef<Uint8Array>[] = [];

/** An open file, in which every range is checked before memory is allocated for it. */
export class InputFile {
  readonly path: string;
  readonly size: number;
  readonly #handle: ReadableHandle;

  constructor(path: string, size: number, handle: ReadableHandle) {
    this.path = path;
    this.size = size;
    this.#handle = handle;
  }

  async read(offset: number, length: number): Promise<Uint8Array> {
    checkRange(this, offset, length);
    if (length > MAX_READ_BYTES) {
      throw new StatusError('RESOURCE_EXHAUSTED', `Cannot read ${length} bytes of ${this.path}: the limit is 2 GiB.`);
    }
    return attempt(`Cannot read ${this.path}`, () => this.readInto(new Uint8Array(length), offset));
  }

  /** A range in chunks of `CHUNK_BYTES` and a last one. Each is overwritten by the next. */
  async *chunks(offset: number, length: number, room?: Uint8Array): AsyncGenerator<Uint8Array> {
    checkRange(this, offset, length);
    const buffer = room ?? new Uint8Array(Math.min(length, CHUNK_BYTES));
    for (let done = 0; done < length; done += CHUNK_BYTES) {
      yield await this.readInto(buffer.subarray(0, Math.min(length - done, CHUNK_BYTES)), offset + done);
    }
  }

  /** As `chunks`, but a chunk is only lent for the call. Reading many ranges then takes no new memory for each. */
  async lendChunks(offset: number, length: number, use: (chunk: Uint8Array) => void): Promise<void> {
    if (length < LEAST_LENT_BYTES) return use(await this.read(offset, length));
    const buffer = spareBuffers.pop()?.deref() ?? new Uint8Array(CHUNK_BYTES);
    for await (const chunk of this.chunks(offset, length, buffer)) use(chunk);
    spareBuffers.push(new WeakRef(buffer));
  }

  /** Fills `target`, and returns it. */
  async readInto(target: Uint8Array, offset: number): Promise<Uint8Array> {
    for (let done = 0; done < target.length; ) {
      const { bytesRead } = await attempt(`Cannot read ${this.path}`, () =>
        this.#handle.read(target, done, target.length - done, offset + done),
      );
      if (bytesRead === 0) throw dataLoss(`${this.path} is cut short: it ends at offset ${offset + done}.`);
      done += bytesRead;
    }
    return target;
  }
}

/** Opens a regular file. The caller closes its handle. */
async function openInput(path: string): Promise<{ file: InputFile; handle: FileHandle }> {
  const what = `Cannot read ${path}`;
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const handle = await attempt(what, () => open(path, constants.O_RDONLY | constants.O_NONBLOCK));
  try {
    const stats = await attempt(what, () => handle.stat());
    if (!stats.isFile()) throw invalidArgument(`${what}: it is ${stats.isDirectory() ? 'a folder' : 'not a file'}.`);
    return { file: new InputFile(path, stats.size, handle), handle };
  } catch (error) {
    await handle.close();
    throw error;
  }
}

/** Opens a regular file for as long as `use` runs. */
export async function withFile<T>(path: string, use: (file: InputFile) => Promise<T>): Promise<T> {
  const { file, handle } = await openInput(path);
  try {
    return await use(file);
  } finally {
    await handle.close();
  }
}

export interface FileAccess {
  sizeOf(path: string): Promise<number>;
  withFile<T>(path: string, use: (file: InputFile) => Promise<T>): Promise<T>;
}

/** Keeps the latest file open, for reading many ranges. Opening costs more than a small read does. */
export class LatestFile implements FileAccess {
  #path: string | undefined;
  #opening: ReturnType<typeof openInput> | undefined;
  #users = 0;

  sizeOf(path: string): Promise<number> {
    return this.withFile(path, async (file) => file.size);
  }

  async withFile<T>(path: string, use: (file: InputFile) => Promise<T>): Promise<T> {
    if (this.#opening === undefined || this.#path !== path) {
      if (this.#users > 0) return withFile(path, use);
      this.#opening = this.close().then(() => openInput(path));
      this.#path = path;
    }
    this.#users++;
    try {
      return await use((await this.#opening).file);
    } finally {
      this.#users--;
    }
  }

  /** For when nobody is using it. */
  async close(): Promise<void> {
    const opening = this.#opening;
    this.#opening = undefined;
    // Whoever asked for the file has had the failure to open it.
    const opened = await opening?.catch(() => undefined);
    await opened?.handle.close();
  }
}

export function readBytes(path: string): Promise<Uint8Array> {
  return withFile(path, (file) => file.read(0, file.size));
}
