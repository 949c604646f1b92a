// Buffers, and how dropped ones are reclaimed.
//
// A weak reference costs more than a tiny op does, and most buffers are released soon after they are made. So new
// buffers wait in a nursery, which holds them strongly. Only those still unreleased when it fills get a weak reference.

import type { DeviceBuffer, WritableBuffer } from '@haft/compiler';
import { failedPrecondition, invalidArgument } from '@haft/core/internal';
import { type Addon, toStatusError } from './addon.js';

const NURSERY_LENGTH = 1024;
const NURSERY_BYTES = 64 * 2 ** 20;
const RELEASED = -1;

export class CpuBuffer implements WritableBuffer {
  /** Its place in the nursery, or -1 once it has left. */
  nurseryIndex = -1;

  constructor(
    private readonly heap: Heap,
    public id: number,
    readonly byteLength: number,
  ) {}

  share(): DeviceBuffer {
    return this.heap.adopt(this.heap.addon.share(idOf(this)), this.byteLength);
  }

  write(byteOffset: number, bytes: Uint8Array): void {
    try {
      this.heap.addon.write(idOf(this), byteOffset, bytes);
    } catch (error) {
      throw toStatusError(error);
    }
  }

  release(): void {
    if (this.id === RELEASED) throw failedPrecondition('a buffer was released twice.');
    this.heap.release(this);
    this.id = RELEASED;
  }
}

export function idOf(buffer: DeviceBuffer): number {
  if (!(buffer instanceof CpuBuffer)) throw invalidArgument('the CPU device was given a buffer of another device.');
  if (buffer.id === RELEASED) throw failedPrecondition('a buffer was used after it was released.');
  return buffer.id;
}

export class Heap {
  readonly #nursery: CpuBuffer[] = [];
  #nurseryBytes = 0;

  constructor(readonly addon: Addon) {}

  /** Makes the owner of a new native id. */
  adopt(id: number, byteLength: number): CpuBuffer {
    if (this.#nursery.length >= NURSERY_LENGTH || this.#nurseryBytes >= NURSERY_BYTES) this.emptyNursery();
    const buffer = new CpuBuffer(this, id, byteLength);
    buffer.nurseryIndex = this.#nursery.push(buffer) - 1;
    this.#nurseryBytes += byteLength;
    return buffer;
  }

  release(buffer: CpuBuffer): void {
    this.addon.release(buffer.id);
    if (buffer.nurseryIndex < 0) return;
    const last = this.#nursery.pop() as CpuBuffer;
    if (last !== buffer) {
      this.#nursery[buffer.nurseryIndex] = last;
      last.nurseryIndex = buffer.nurseryIndex;
    }
    this.#nurseryBytes -= buffer.byteLength;
  }

  /** Hands every waiting buffer over to the garbage collector. */
  emptyNursery(): void {
    for (let buffer = this.#nursery.pop(); buffer !== undefined; buffer = this.#nursery.pop()) {
      buffer.nurseryIndex = -1;
      this.#nurseryBytes -= buffer.byteLength;
      this.addon.releaseWith(buffer.id, buffer);
    }
  }
}
