import type { HostTensor } from '@haft/core';
import { allocateHost, bytesOf, formatType, invalidArgument, type NumericData } from '@haft/core/internal';
import type { Device } from '../device.js';
import { memoryInUse, openAccount, ReferenceBuffer } from './buffer.js';
import { ReferenceExecutable, readAs } from './executable.js';

function copyOf(tensor: HostTensor): HostTensor {
  const { data } = tensor;
  const copy = allocateHost(tensor);
  if (copy.data.length !== data.length) {
    throw invalidArgument(`${formatType(tensor)} is stored as ${copy.data.length} values, not ${data.length}.`);
  }
  // The constructor copies even a Node Buffer, whose `slice` does not.
  if (Array.isArray(data)) return { ...copy, data: data.map((text) => new Uint8Array(text)) };
  bytesOf(copy.data as NumericData).set(bytesOf(data));
  return copy;
}

/** Slow and obvious: the definition of every primitive, and the home of what other devices decline. */
export const referenceDevice: Device = {
  type: 'REFERENCE',
  supports: () => true,
  compile: (program) => new ReferenceExecutable(program),
  upload(tensor) {
    const copy = copyOf(tensor);
    return new ReferenceBuffer(copy, openAccount(copy));
  },
  allocate(type) {
    const tensor = allocateHost(type);
    return Object.assign(new ReferenceBuffer(tensor, openAccount(tensor)), {
      write(this: ReferenceBuffer, byteOffset: number, bytes: Uint8Array): void {
        bytesOf(ReferenceBuffer.read(this).data as NumericData).set(bytes, byteOffset);
      },
    });
  },
  download: (buffer, type) => copyOf(readAs(buffer, type)),
  memory: memoryInUse,
};
