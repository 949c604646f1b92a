// The hardware level: a device that knows only elementwise primitives, and gets every op all the same.

import {
  bytesOfTensor,
  type Device,
  type DeviceBuffer,
  type Executable,
  type HostTensor,
  type Node,
  type Program,
  tensorOfBytes,
} from 'haft/device-kit';
import { Heap } from './buffer.js';
import { type Kernel, kernelFor } from './kernels.js';

type Elements = Float32Array | Float64Array | Int32Array | Uint8Array;

function compute(node: Node, kernel: Kernel, operands: readonly HostTensor[]): HostTensor {
  const result = tensorOfBytes(node);
  const out = result.data as Elements;
  const [a, b = a, c = a] = operands.map((operand) => operand.data as Elements);
  for (let i = 0; i < out.length; i++) out[i] = kernel(a[i], b[i], c[i]);
  return result;
}

function compile(program: Program, heap: Heap): Executable {
  const steps = program.nodes.map((node) => ({ node, kernel: kernelFor(node) as Kernel }));
  return {
    run(inputs) {
      // The run holds a reference to each value, and lets go of all of them however it ends.
      const values = new Map(program.inputs.map((node, index) => [node, inputs[index].share()]));
      const bufferOf = (node: Node): DeviceBuffer => values.get(node) as DeviceBuffer;
      try {
        for (const { node, kernel } of steps) {
          const operands = node.operands.map((operand) => tensorOfBytes(operand, heap.bytesOf(bufferOf(operand))));
          values.set(node, heap.adopt(bytesOfTensor(compute(node, kernel, operands))));
        }
        return program.outputs.map((output) => bufferOf(output).share());
      } finally {
        for (const buffer of values.values()) buffer.release();
      }
    },
    dispose() {},
  };
}

export function elementwiseDevice(): Device {
  const heap = new Heap();
  return {
    type: 'ELEMENTWISE',
    // Having the property asks for the cpu device to take what this one declines.
    fallback: undefined,
    supports: (node) => kernelFor(node) !== undefined,
    compile: (program) => compile(program, heap),
    upload: (tensor) => heap.adopt(bytesOfTensor(tensor).slice()),
    download: (buffer, type) => tensorOfBytes(type, heap.bytesOf(buffer).slice()),
    memory: () => heap.usage(),
  };
}
