// Buffers, and the counted storage behind them.

import type { DeviceBuffer, MemoryUsage, WritableBuffer } from '@haft/compiler';
import { failedPrecondition, invalidArgument } from '@haft/core/internal';
import { guarded, type NativeStream } from './addon.js';
import type { Pool } from './pool.js';
import type { Claim, Reclaimer } from './reclaimer.js';

/** Bytes on the GPU. They return to the pool when no buffer, executable or unlaunched run needs them. */
export class Storage {
  /** The buffers that refer to it. */
  references = 0;
  /** Whether it belongs to an executable, so that no run may write over it. */
  isConstant = false;
  /** The first mark of the stream that follows its last write. */
  settlesAt = 0;
  #holders = 1;

  /** Its maker holds it. */
  constructor(
    readonly heap: Heap,
    readonly address: number,
    readonly byteLength: number,
  ) {}

  hold(): this {
    this.#holders++;
    return this;
  }

  drop(): void {
    if (--this.#holders === 0) this.heap.pool.free(this.address, this.byteLength);
  }
}

class Reference implements Claim {
  youngIndex = -1;
  slot = -1;

  constructor(readonly storage: Storage) {
    const { usage } = storage.hold().heap;
    usage.tensors++;
    if (storage.references++ === 0) usage.bytes += storage.byteLength;
  }

  free(): void {
    const { storage } = this;
    const { usage } = storage.heap;
    usage.tensors--;
    if (--storage.references === 0) usage.bytes -= storage.byteLength;
    storage.drop();
  }
}

export class CudaBuffer implements WritableBuffer {
  readonly claim: Reference;
  #isReleased = false;

  constructor(storage: Storage) {
    this.claim = new Reference(storage);
    storage.heap.reclaimer.track(this);
  }

  get storage(): Storage {
    if (this.#isReleased) throw failedPrecondition('a buffer was used after it was released.');
    return this.claim.storage;
  }

  share(): DeviceBuffer {
    return new CudaBuffer(this.storage);
  }

  write(byteOffset: number, bytes: Uint8Array): void {
    const { storage } = this;
    if (storage.references > 1) throw invalidArgument('a buffer was written after it was shared.');
    if (!(byteOffset >= 0 && byteOffset + bytes.length <= storage.byteLength)) {
      throw invalidArgument(`${bytes.length} bytes at ${byteOffset} do not fit a buffer of ${storage.byteLength}.`);
    }
    guarded(() => storage.heap.write(storage, byteOffset, bytes));
  }

  release(): void {
    if (this.#isReleased) throw failedPrecondition('a buffer was released twice.');
    this.#isReleased = true;
    guarded(() => this.claim.storage.heap.reclaimer.free(this.claim));
  }
}

/** A stream's memory, and how far the stream is known to have come. */
export class Heap {
  readonly usage = { tensors: 0, bytes: 0 };
  #lastMark = 0;
  #lastMarkReached = 0;

  constructor(
    readonly stream: NativeStream,
    readonly pool: Pool,
    readonly reclaimer: Reclaimer,
  ) {}

  get nextMark(): number {
    return this.#lastMark + 1;
  }

  addMark(): number {
    this.#lastMark = this.stream.addMark();
    return this.#lastMark;
  }

  hasReached(mark: number): boolean {
    if (mark > this.#lastMarkReached) this.#lastMarkReached = this.stream.lastMarkReached();
    return mark <= this.#lastMarkReached;
  }

  allocate(byteLength: number): Storage {
    return new Storage(this, this.pool.allocate(byteLength), byteLength);
  }

  upload(bytes: Uint8Array): Storage {
    const storage = this.allocate(bytes.length);
    try {
      this.write(storage, 0, bytes);
    } catch (error) {
      storage.drop();
      throw error;
    }
    return storage;
  }

  write(storage: Storage, byteOffset: number, bytes: Uint8Array): void {
    this.stream.upload(storage.address + byteOffset, bytes);
    storage.settlesAt = this.nextMark;
  }

  read(storage: Storage, bytes: Uint8Array): void {
    this.stream.download(storage.address, bytes, storage.settlesAt <= this.#lastMarkReached);
  }

  /** The storage of a buffer that must be of this heap and this long. */
  storageOf(buffer: DeviceBuffer, byteLength: number): Storage {
    if (!(buffer instanceof CudaBuffer) || buffer.claim.storage.heap !== this) {
      throw invalidArgument('the CUDA device was given a buffer of another device.');
    }
    const { storage } = buffer;
    if (storage.byteLength === byteLength) return storage;
    throw invalidArgument(`a buffer of ${storage.byteLength} bytes was given where ${byteLength} are needed.`);
  }

  memory(): MemoryUsage {
    this.reclaimer.sweep();
    return { ...this.usage };
  }
}
