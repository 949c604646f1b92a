// The reference device's buffers, and the accounts behind its `memory()`.

import type { HostTensor } from '@haft/core';
import { failedPrecondition, invalidArgument } from '@haft/core/internal';
import type { DeviceBuffer, MemoryUsage } from '../device.js';

/** Counts the references to one run of bytes. It does not hold them, so they can be collected before it is settled. */
export interface Account {
  readonly bytes: number;
  references: number;
}

const live = { tensors: 0, bytes: 0 };

function addReference(account: Account): void {
  live.tensors++;
  if (account.references++ === 0) live.bytes += account.bytes;
}

function dropReference(account: Account): void {
  live.tensors--;
  if (--account.references === 0) live.bytes -= account.bytes;
}

const forgotten = new FinalizationRegistry(dropReference);

export function memoryInUse(): MemoryUsage {
  return { ...live };
}

export function openAccount({ data }: HostTensor): Account {
  const bytes = Array.isArray(data) ? data.reduce((total, text) => total + text.length, 0) : data.byteLength;
  return { bytes, references: 0 };
}

export class ReferenceBuffer implements DeviceBuffer {
  #tensor: HostTensor | undefined;
  readonly #account: Account;

  constructor(tensor: HostTensor, account: Account) {
    this.#tensor = tensor;
    this.#account = account;
    addReference(account);
    forgotten.register(this, account, this);
  }

  /** The value, under the type that it was made with. */
  static read(buffer: DeviceBuffer): HostTensor {
    if (!(#tensor in buffer)) throw invalidArgument('The reference device was given a buffer of another device.');
    if (buffer.#tensor === undefined) throw failedPrecondition('This buffer has been released.');
    return buffer.#tensor;
  }

  share(): DeviceBuffer {
    return new ReferenceBuffer(ReferenceBuffer.read(this), this.#account);
  }

  release(): void {
    if (this.#tensor === undefined) throw failedPrecondition('This buffer has already been released.');
    this.#tensor = undefined;
    forgotten.unregister(this);
    dropReference(this.#account);
  }
}
