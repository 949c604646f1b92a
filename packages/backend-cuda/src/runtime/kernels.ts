import { COMPILER_OPTIONS, PRELUDE } from '../kernels/prelude.js';
import type { KernelSource } from '../plan/types.js';
import type { NativeStream } from './addon.js';
import { ImageCache } from './image-cache.js';
import type { Compiler } from './libraries.js';

function sourceOf({ code }: KernelSource): string {
  return PRELUDE + code;
}

/** The kernels that a stream has loaded. Each comes from the disk's cache, or else is compiled into it. */
export class Kernels {
  readonly #ids = new Map<string, number>();
  readonly #options: readonly string[];
  readonly #cache: ImageCache;

  constructor(
    private readonly stream: NativeStream,
    private readonly compiler: Compiler,
  ) {
    this.#options = [`--gpu-architecture=${compiler.target}`, ...COMPILER_OPTIONS];
    this.#cache = new ImageCache([compiler.identity, ...this.#options]);
  }

  /** Only for a kernel that has been loaded. */
  idOf({ name }: KernelSource): number {
    return this.#ids.get(name) as number;
  }

  /** Loads those that need no compiling, and returns the others. */
  loadCached(kernels: readonly KernelSource[]): KernelSource[] {
    const missing = new Map<string, KernelSource>();
    for (const kernel of kernels) {
      if (this.#ids.has(kernel.name) || missing.has(kernel.name)) continue;
      const image = this.#cache.read(sourceOf(kernel));
      if (image === undefined) missing.set(kernel.name, kernel);
      else this.#load(kernel, image);
    }
    return [...missing.values()];
  }

  load(kernels: readonly KernelSource[]): void {
    const missing = this.loadCached(kernels);
    if (missing.length > 0) this.#keep(missing, this.compiler.native.compile(missing.map(sourceOf), this.#options));
  }

  async compileInBackground(kernels: readonly KernelSource[]): Promise<void> {
    this.#keep(kernels, await this.compiler.native.compileInBackground(kernels.map(sourceOf), this.#options));
  }

  #keep(kernels: readonly KernelSource[], images: readonly Uint8Array[]): void {
    for (const [index, kernel] of kernels.entries()) {
      if (this.#ids.has(kernel.name)) continue;
      this.#cache.write(sourceOf(kernel), images[index]);
      this.#load(kernel, images[index]);
    }
  }

  #load({ name }: KernelSource, image: Uint8Array): void {
    this.#ids.set(name, this.stream.loadKernel(image, name));
  }
}
