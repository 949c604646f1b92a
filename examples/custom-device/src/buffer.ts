// The device's memory. Here it is JavaScript's; real hardware would keep a pointer in `Block`, and free it in `drop`.

import { type DeviceBuffer, type MemoryUsage, StatusError } from 'haft/device-kit';

/** Bytes, with the number of buffers that refer to them. */
interface Block {
  readonly bytes: Uint8Array;
  references: number;
}

export class Heap {
  #tensors = 0;
  #bytes = 0;
  readonly #blocks = new WeakMap<DeviceBuffer, Block>();
  /** Users need not dispose their tensors, so a buffer may be dropped without a release. */
  readonly #forgotten = new FinalizationRegistry<Block>((block) => this.#drop(block));

  /** Takes over `bytes`. */
  adopt(bytes: Uint8Array): DeviceBuffer {
    this.#bytes += bytes.length;
    return this.#refer({ bytes, references: 0 });
  }

  /** Only lent, and never to be changed. */
  bytesOf(buffer: DeviceBuffer): Uint8Array {
    return this.#blockOf(buffer).bytes;
  }

  usage(): MemoryUsage {
    return { tensors: this.#tensors, bytes: this.#bytes };
  }

  #refer(block: Block): DeviceBuffer {
    const buffer: DeviceBuffer = {
      share: () => this.#refer(this.#blockOf(buffer)),
      release: () => {
        this.#drop(this.#blockOf(buffer));
        this.#blocks.delete(buffer);
        this.#forgotten.unregister(buffer);
      },
    };
    block.references++;
    this.#tensors++;
    this.#blocks.set(buffer, block);
    this.#forgotten.register(buffer, block, buffer);
    return buffer;
  }

  #drop(block: Block): void {
    this.#tensors--;
    if (--block.references === 0) this.#bytes -= block.bytes.length;
  }

  #blockOf(buffer: DeviceBuffer): Block {
    const block = this.#blocks.get(buffer);
    if (block !== undefined) return block;
    throw new StatusError('FAILED_PRECONDITION', 'This buffer has been released, or belongs to another device.');
  }
}
