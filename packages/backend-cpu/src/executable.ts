import type { DeviceBuffer, Executable, KernelReport, QueuedRun } from '@haft/compiler';
import { type HostTensor, StatusError } from '@haft/core';
import { byteLength, bytesOf, failedPrecondition, formatType, invalidArgument } from '@haft/core/internal';
import { type NativeError, toStatusError } from './addon.js';
import { type Heap, idOf } from './buffer.js';
import { stopwatchFor } from './describe.js';
import type { CpuKernel, CpuSchedule, EncodedSchedule } from './encode.js';
import type { Jobs } from './jobs.js';

const DISPOSED = -1;

export function bytesOfTensor(tensor: HostTensor): Uint8Array {
  if (Array.isArray(tensor.data)) throw invalidArgument(`the CPU device cannot hold ${formatType(tensor)}.`);
  return bytesOf(tensor.data);
}

function resultByteLengths({ results, inputByteLengths, buffers, constants }: CpuSchedule): number[] {
  return results.map(({ space, index }) => {
    if (space === 'input') return inputByteLengths[index];
    return space === 'output' ? buffers[index].byteLength : byteLength(constants[index]);
  });
}

export class CpuExecutable implements Executable {
  readonly isBrief: boolean;
  readonly #heap: Heap;
  readonly #jobs: Jobs;
  readonly #inputCount: number;
  readonly #resultByteLengths: readonly number[];
  readonly #kernels: readonly CpuKernel[];
  readonly #checks: EncodedSchedule['checks'];
  /** Carries ids to the addon and back, so that a run is one call with one argument. */
  readonly #command: Int32Array;
  #id: number;

  constructor(heap: Heap, jobs: Jobs, schedule: CpuSchedule, { words, checks }: EncodedSchedule) {
    const constants = schedule.constants.map(bytesOfTensor);
    this.#heap = heap;
    this.#jobs = jobs;
    this.#inputCount = schedule.inputByteLengths.length;
    this.#resultByteLengths = resultByteLengths(schedule);
    this.#kernels = schedule.kernels;
    this.#checks = checks;
    this.#command = new Int32Array(1 + Math.max(this.#inputCount, schedule.results.length));
    try {
      this.#id = heap.addon.compile(words, constants, this);
    } catch (error) {
      throw toStatusError(error);
    }
    this.isBrief = heap.addon.isBrief(this.#id);
  }

  run(inputs: readonly DeviceBuffer[], report?: KernelReport): DeviceBuffer[] {
    this.#fillCommand(inputs);
    try {
      if (report === undefined) this.#heap.addon.run(this.#command);
      else this.#runTimed(report);
    } catch (error) {
      throw this.#failureOf(error as NativeError);
    }
    return this.#adoptResults();
  }

  enqueue(inputs: readonly DeviceBuffer[], after: readonly QueuedRun[], report?: KernelReport): QueuedRun {
    this.#fillCommand(inputs);
    const id = this.#jobs.submit(this.#command, after, report !== undefined);
    const stopwatch = report && stopwatchFor(this.#kernels, report);
    return this.#jobs.track(id, this.#adoptResults(), (error) => this.#failureOf(error), stopwatch);
  }

  dispose(): void {
    if (this.#id === DISPOSED) return;
    this.#heap.addon.dispose(this.#id);
    this.#id = DISPOSED;
  }

  #fillCommand(inputs: readonly DeviceBuffer[]): void {
    if (this.#id === DISPOSED) throw failedPrecondition('an executable was run after it was disposed.');
    if (inputs.length !== this.#inputCount) {
      throw invalidArgument(`the executable takes ${this.#inputCount} inputs, not ${inputs.length}.`);
    }
    const command = this.#command;
    command[0] = this.#id;
    for (let i = 0; i < inputs.length; i++) command[i + 1] = idOf(inputs[i]);
  }

  #adoptResults(): DeviceBuffer[] {
    const byteLengths = this.#resultByteLengths;
    const results = new Array<DeviceBuffer>(byteLengths.length);
    for (let i = 0; i < results.length; i++) results[i] = this.#heap.adopt(this.#command[i + 1], byteLengths[i]);
    return results;
  }

  #runTimed(report: KernelReport): void {
    const stopwatch = stopwatchFor(this.#kernels, report);
    const start = performance.now();
    this.#heap.addon.run(this.#command, stopwatch.kernelNanos);
    stopwatch.stop(start);
  }

  #failureOf(error: NativeError): StatusError {
    if (error.check === undefined) return toStatusError(error);
    const { code, message } = this.#checks[error.check];
    return new StatusError(code, message.replaceAll('{}', String(error.witness)));
  }
}
