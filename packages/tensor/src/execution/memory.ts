import type { MemoryUsage } from '@haft/compiler';
import { devicesInUse } from './devices.js';

const own = { tensors: 0, bytes: 0 };

/** Leaves a lasting tensor of the runtime's own out of the counts, since no user could free it. */
export function excludeFromMemory(bytes: number): void {
  own.tensors += 1;
  own.bytes += bytes;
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
