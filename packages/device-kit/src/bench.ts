import type { Device, DeviceBuffer, Executable, MemoryUsage, Node, Program } from '@haft/compiler';
import { referenceDevice } from '@haft/compiler/internal';
import type { HostTensor, TensorType } from '@haft/core';
import { demand } from './check.js';
import { demandType } from './compare.js';

/** Uses a device as Haft would, and frees all that it got from it. */
export class Bench {
  /** An entry for each reference, as a device that counts them may use one object for several. */
  readonly #buffers: DeviceBuffer[] = [];
  readonly #executables = new Set<Executable>();

  constructor(readonly device: Device) {}

  own<Buffer extends DeviceBuffer>(buffer: Buffer, source: string): Buffer {
    const isBuffer = typeof buffer?.share === 'function' && typeof buffer.release === 'function';
    demand(isBuffer, `${source} must return a buffer, with share and release methods`);
    this.#buffers.push(buffer);
    return buffer;
  }

  upload(tensor: HostTensor): DeviceBuffer {
    return this.own(this.device.upload(tensor), 'upload');
  }

  download(buffer: DeviceBuffer, { dtype, shape }: TensorType): HostTensor {
    const tensor = this.device.download(buffer, { dtype, shape });
    demandType(tensor, { dtype, shape });
    return tensor;
  }

  release(buffer: DeviceBuffer): void {
    this.#buffers.splice(this.#buffers.indexOf(buffer), 1);
    buffer.release();
  }

  compile(program: Program): Executable {
    const executable = this.device.compile(program);
    const isExecutable = typeof executable?.run === 'function' && typeof executable.dispose === 'function';
    demand(isExecutable, 'compile must return an executable, with run and dispose methods');
    this.#executables.add(executable);
    return executable;
  }

  dispose(executable: Executable): void {
    this.#executables.delete(executable);
    executable.dispose();
  }

  ownOutputs(outputs: readonly DeviceBuffer[], program: Program): DeviceBuffer[] {
    const count = program.outputs.length;
    demand(Array.isArray(outputs) && outputs.length === count, `run must return a list of ${count} buffers`);
    return outputs.map((output) => this.own(output, 'run'));
  }

  run(program: Program, inputs: readonly DeviceBuffer[], executable = this.compile(program)): DeviceBuffer[] {
    return this.ownOutputs(executable.run(inputs), program);
  }

  downloadAll(buffers: readonly DeviceBuffer[], types: readonly TensorType[]): HostTensor[] {
    return buffers.map((buffer, index) => this.download(buffer, types[index]));
  }

  clear(): void {
    for (const buffer of this.#buffers.splice(0)) buffer.release();
    for (const executable of this.#executables) this.dispose(executable);
  }
}

export function withBench<T>(device: Device, use: (bench: Bench) => T): T {
  const bench = new Bench(device);
  let result: T;
  try {
    result = use(bench);
  } catch (error) {
    try {
      bench.clear();
    } catch {
      // The first fault is the one to report.
    }
    throw error;
  }
  bench.clear();
  return result;
}

export function referenceResults(program: Program, inputs: readonly HostTensor[]): HostTensor[] {
  return withBench(referenceDevice, (bench) => {
    const buffers = inputs.map((input) => bench.upload(input));
    return bench.downloadAll(bench.run(program, buffers), program.outputs);
  });
}

export function inputNode(index: number, { dtype, shape }: TensorType): Node {
  return { primitive: 'input', params: { index }, operands: [], dtype, shape };
}

export function growthDuring(device: Device, action: () => void): MemoryUsage {
  const before = { ...device.memory() };
  action();
  const after = device.memory();
  return { tensors: after.tensors - before.tensors, bytes: after.bytes - before.bytes };
}

/** Runs an action that releases all it gets. The counts may fall once, as the collector frees what others forgot. */
export function demandBalance(device: Device, action: () => void): void {
  let { tensors, bytes } = growthDuring(device, action);
  for (let retries = 2; retries > 0 && (tensors < 0 || bytes < 0); retries--) {
    ({ tensors, bytes } = growthDuring(device, action));
  }
  const fault = tensors > 0 || bytes > 0 ? 'it leaked' : 'it released more than it owned';
  demand(
    tensors === 0 && bytes === 0,
    `${fault}: with every buffer released, memory() has changed by ${tensors} tensors and ${bytes} bytes`,
  );
}
