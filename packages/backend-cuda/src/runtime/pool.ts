// The caching allocator. All of a pool's memory is used on one stream, so a block can be handed out again as soon as
// its last use has been launched.

import { StatusError } from '@haft/core';
import type { NativeStream } from './addon.js';
import type { Reclaimer } from './reclaimer.js';

const GRANULE = 512;
const SIZES_PER_DOUBLING = 8;
/** Dropped buffers are looked for when the memory in use has doubled, and grown by at least this much. */
const MIN_GROWTH_BETWEEN_COLLECTIONS = 256 * 2 ** 20;
/** Many small buffers are worth a collection too. */
const MIN_COST_OF_BLOCK = 16 * 2 ** 10;
/** Idle blocks go back to the driver once they exceed both this and twice the most that was ever in use. */
const MIN_IDLE_LIMIT = 2 ** 30;

export interface PoolOptions {
  readonly limit: number;
  /** Gives each request an allocation of its own and of its exact size, so that a checker sees every overrun. */
  readonly isExact: boolean;
}

function megabytes(bytes: number): string {
  return `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}

export class Pool {
  readonly #idle = new Map<number, number[]>();
  #idleBytes = 0;
  #usedBytes = 0;
  #peakBytes = 0;
  #usedBlocks = 0;
  #collectAt = MIN_GROWTH_BETWEEN_COLLECTIONS;

  constructor(
    private readonly stream: NativeStream,
    private readonly reclaimer: Reclaimer,
    private readonly options: PoolOptions,
  ) {}

  /** All that the pool has taken from the driver. */
  get reservedBytes(): number {
    return this.#usedBytes + this.#idleBytes;
  }

  /** Gives an address, which is 0 for no bytes. */
  allocate(byteLength: number): number {
    if (byteLength === 0) return 0;
    const size = this.#sizeFor(byteLength);
    const address = this.#reuse(size) ?? this.#grow(size);
    this.#usedBytes += size;
    this.#usedBlocks++;
    this.#peakBytes = Math.max(this.#peakBytes, this.#usedBytes);
    return address;
  }

  free(address: number, byteLength: number): void {
    if (byteLength === 0) return;
    const size = this.#sizeFor(byteLength);
    this.#usedBytes -= size;
    this.#usedBlocks--;
    if (this.options.isExact) {
      this.stream.free([address]);
      return;
    }
    const blocks = this.#idle.get(size);
    if (blocks === undefined) this.#idle.set(size, [address]);
    else blocks.push(address);
    this.#idleBytes += size;
  }

  /** Gives every idle block back to the driver. */
  trim(): void {
    const addresses = [...this.#idle.values()].flat();
    this.#idle.clear();
    this.#idleBytes = 0;
    if (addresses.length > 0) this.stream.free(addresses);
  }

  get #cost(): number {
    return this.#usedBytes + this.#usedBlocks * MIN_COST_OF_BLOCK;
  }

  #sizeFor(byteLength: number): number {
    if (this.options.isExact) return byteLength;
    if (byteLength <= GRANULE) return GRANULE;
    const step = Math.max(GRANULE, 2 ** Math.floor(Math.log2(byteLength)) / SIZES_PER_DOUBLING);
    return Math.ceil(byteLength / step) * step;
  }

  #reuse(size: number): number | undefined {
    const address = this.#idle.get(size)?.pop();
    if (address !== undefined) this.#idleBytes -= size;
    return address;
  }

  #request(size: number): number | undefined {
    return (this.reservedBytes + size <= this.options.limit && this.stream.allocate(size)) || undefined;
  }

  #collect(): void {
    this.reclaimer.collect();
    this.#collectAt = this.#cost + Math.max(this.#cost, MIN_GROWTH_BETWEEN_COLLECTIONS);
  }

  #grow(size: number): number {
    if (this.#cost >= this.#collectAt) this.#collect();
    const reclaimed = this.#reuse(size);
    if (reclaimed !== undefined) return reclaimed;
    if (this.#idleBytes > Math.max(MIN_IDLE_LIMIT, 2 * this.#peakBytes)) this.trim();
    return this.#request(size) ?? this.#makeRoom(size);
  }

  #makeRoom(size: number): number {
    this.trim();
    let address = this.#request(size);
    if (address === undefined) {
      this.#collect();
      address = this.#reuse(size);
    }
    if (address === undefined) {
      this.trim();
      address = this.#request(size);
    }
    if (address !== undefined) return address;
    const { limit } = this.options;
    const obstacle = this.#usedBytes + size > limit ? `memoryLimit is ${megabytes(limit)}` : 'the GPU has no more';
    throw new StatusError(
      'RESOURCE_EXHAUSTED',
      `cannot allocate ${megabytes(size)} on the GPU: ${megabytes(this.#usedBytes)} is in use, and ${obstacle}. ` +
        'Dispose of tensors, or use a smaller batch.',
    );
  }
}
