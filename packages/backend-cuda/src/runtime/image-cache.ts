// Compiled kernels on disk. The cache only saves time, so a file that cannot be read or written is no failure.

import { createHash, randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

const DIGEST_BYTES = 32;

function digestOf(data: string | Uint8Array): Buffer {
  return createHash('sha256').update(data).digest();
}

function defaultFolder(): string {
  const { HAFT_CUDA_CACHE, XDG_CACHE_HOME } = process.env;
  return HAFT_CUDA_CACHE || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'haft', 'cuda-kernels');
}

export class ImageCache {
  readonly #folder = defaultFolder();

  /** `settings` has all but the source that an image depends on. */
  constructor(private readonly settings: readonly string[]) {}

  read(source: string): Uint8Array | undefined {
    try {
      const file = readFileSync(this.#pathOf(source));
      const image = file.subarray(DIGEST_BYTES);
      // The driver trusts an image, and may crash on a damaged one.
      return digestOf(image).equals(file.subarray(0, DIGEST_BYTES)) ? image : undefined;
    } catch {
      return undefined;
    }
  }

  write(source: string, image: Uint8Array): void {
    const path = this.#pathOf(source);
    const partial = `${path}.${randomUUID()}`;
    try {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      try {
        writeFileSync(partial, Buffer.concat([digestOf(image), image]));
        renameSync(partial, path);
      } finally {
        rmSync(partial, { force: true });
      }
    } catch {
      // The kernel is compiled again by the next process.
    }
  }

  #pathOf(source: string): string {
    return join(this.#folder, digestOf([...this.settings, source].join('\0')).toString('hex'));
  }
}
