// Runs a program that is split between a device and those below it, copying values across as they are needed.

import { invalidArgument } from '@haft/core/internal';
import type { Device, DeviceBuffer, Executable } from '../device.js';
import { append, lookUp } from '../lookup.js';
import { ObservedExecutable } from '../profile/observed.js';
import type { Node, Program } from '../program.js';
import { Launch } from '../resumable.js';
import { type Part, partition } from './partition.js';
import { homeDevice } from './placement.js';

let fallbacks = 0;

/** How many primitives have run on a lower device because the chosen one declined them. Work on strings is left out. */
export function fallbackCount(): number {
  return fallbacks;
}

/** Owns the buffers of one run: for each value, a copy on every device that has needed it. */
class Copies {
  readonly #copies = new Map<Node, { readonly device: Device; readonly buffer: DeviceBuffer }[]>();

  adopt(value: Node, device: Device, buffer: DeviceBuffer): void {
    append(this.#copies, value, { device, buffer });
  }

  borrow(value: Node, device: Device): DeviceBuffer {
    const copies = lookUp(this.#copies, value);
    const near = copies.find((copy) => copy.device === device);
    if (near !== undefined) return near.buffer;
    const [far] = copies;
    const buffer = device.upload(far.device.download(far.buffer, value));
    copies.push({ device, buffer });
    return buffer;
  }

  release(value: Node): void {
    for (const { buffer } of lookUp(this.#copies, value)) buffer.release();
    this.#copies.delete(value);
  }

  releaseAll(): void {
    for (const value of this.#copies.keys()) this.release(value);
  }
}

export class PartitionedExecutable implements Executable {
  readonly #program: Program;
  readonly #device: Device;
  readonly #stages: { readonly part: Part; readonly executable: Executable }[] = [];

  constructor(program: Program, device: Device) {
    this.#program = program;
    this.#device = device;
    try {
      for (const part of partition(program, device)) {
        const compiled = part.device.compile(part.program);
        const executable = new ObservedExecutable(compiled, part.device, part.program, part.fallbacks);
        this.#stages.push({ part, executable });
      }
    } catch (error) {
      this.dispose();
      throw error;
    }
  }

  run(inputs: readonly DeviceBuffer[]): DeviceBuffer[] {
    const steps = this.runInSteps(inputs, (error) => error);
    for (let state = steps.next(); ; state = steps.next()) {
      if (state.done) return state.value;
      try {
        state.value.runNow();
      } catch (error) {
        steps.throw(error);
      }
    }
  }

  /** As `run`, but leaves it to the driver to run each part. */
  *runInSteps(inputs: readonly DeviceBuffer[], explain: Launch['explain']): Generator<Launch, DeviceBuffer[], unknown> {
    const program = this.#program;
    if (inputs.length !== program.inputs.length) {
      throw invalidArgument(`The program takes ${program.inputs.length} inputs, not ${inputs.length}.`);
    }
    const copies = new Copies();
    try {
      for (const [index, input] of program.inputs.entries()) {
        copies.adopt(input, homeDevice(this.#device, input.dtype), inputs[index].share());
      }
      for (const { part, executable } of this.#stages) {
        fallbacks += part.fallbacks;
        const imports = part.imports.map((value) => copies.borrow(value, part.device));
        const launch = new Launch(executable, imports, explain);
        yield launch;
        for (const [index, value] of part.exports.entries()) copies.adopt(value, part.device, launch.outputs[index]);
        for (const value of part.lastUses) copies.release(value);
      }
      // Copying may fail, so all of it is done before the first reference is handed out.
      const outputs = program.outputs.map((output) => copies.borrow(output, homeDevice(this.#device, output.dtype)));
      return outputs.map((buffer) => buffer.share());
    } finally {
      copies.releaseAll();
    }
  }

  dispose(): void {
    for (const { executable } of this.#stages) executable.dispose();
  }
}
