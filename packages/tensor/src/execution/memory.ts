import type { MemoryUsage } from '@haft/compiler';
import { devicesInUse } from './devices.js';

const own = { tensors: 0, bytes: 0 };

/** Leaves a lasting tensor of the runtime's own out of the counts, since no user could free it. */
export function excludeFromMemory(bytes: number): void {
  own.tensors += 1;
  own.bytes += bytes;
}

/** Makes or frees a tensor of the runtime's own on a custom device, which alone knows how much memory that takes. */
export function uncounted<T>(action: () => T): T {
  const before = memory();
  const result = action();
  const after = memory();
  own.tensors += after.tensors - before.tensors;
  own.bytes += after.bytes - before.bytes;
  return result;
}

/** How many tensors are alive, variables included, and how many bytes they hold. Shared bytes count once. */
export function memory(): MemoryUsage {
  let tensors = 0 - own.tensors;
  let bytes = 0 - own.bytes;
  for (const device of devicesInUse) {
    const usage = device.memory();
    tensors += usage.tensors;
    bytes += usage.bytes;
  }
  return { tensors, bytes };
}
