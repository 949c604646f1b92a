import type { Device, DeviceBuffer, Executable, MemoryUsage, Node, Program, WritableBuffer } from '@haft/compiler';
import {
  foldPadding,
  type Pausable,
  recomputeCheapValues,
  scheduleInSteps,
  sliceBatch,
  withoutPauses,
} from '@haft/compiler/internal';
import type { HostTensor, TensorType } from '@haft/core';
import { allocateHost, byteLength, dtypeSize } from '@haft/core/internal';
import { type Addon, loadAddon, toStatusError } from './addon.js';
import { Heap, idOf } from './buffer.js';
import { type CpuSchedule, encodeSchedule } from './encode.js';
import { bytesOfTensor, CpuExecutable } from './executable.js';
import { Jobs } from './jobs.js';

/** What a slice of a batch may keep in cache. It follows the cores and not the threads, as sums round by the slices. */
const SLICE_BYTES_PER_CORE = 8 * 2 ** 20;

function hasFixedSize({ dtype }: TensorType): boolean {
  return dtypeSize(dtype) > 0;
}

function* scheduleFor(program: Program): Pausable<CpuSchedule> {
  yield;
  const schedule = yield* scheduleInSteps(program, { fusesRows: true });
  yield;
  return schedule;
}

class CpuDevice implements Device {
  readonly interfaceVersion = 1;
  readonly type = 'CPU';
  readonly #addon: Addon;
  readonly #heap: Heap;
  readonly #jobs: Jobs;

  constructor(addon: Addon) {
    this.#addon = addon;
    this.#heap = new Heap(addon);
    this.#jobs = new Jobs(addon);
  }

  supports(node: Node): boolean {
    return hasFixedSize(node) && node.operands.every(hasFixedSize);
  }

  compile(program: Program): Executable {
    return withoutPauses(this.compileInSteps(program));
  }

  *compileInSteps(program: Program): Pausable<Executable> {
    const prepared = recomputeCheapValues(foldPadding(program));
    const whole = yield* scheduleFor(prepared);
    const sliced = yield* sliceBatch(prepared, whole.arenaByteLength, this.#addon.cores * SLICE_BYTES_PER_CORE);
    const schedule = sliced === undefined ? whole : yield* scheduleFor(sliced);
    const encoded = yield* encodeSchedule(this.#addon, schedule);
    return new CpuExecutable(this.#heap, this.#jobs, schedule, encoded);
  }

  upload(tensor: HostTensor): DeviceBuffer {
    const bytes = bytesOfTensor(tensor);
    try {
      return this.#heap.adopt(this.#addon.upload(bytes), bytes.length);
    } catch (error) {
      throw toStatusError(error);
    }
  }

  allocate(type: TensorType): WritableBuffer {
    const length = byteLength(type);
    try {
      return this.#heap.adopt(this.#addon.allocate(length), length);
    } catch (error) {
      throw toStatusError(error);
    }
  }

  download(buffer: DeviceBuffer, type: TensorType): HostTensor {
    const id = idOf(buffer);
    const tensor = allocateHost(type);
    const bytes = bytesOfTensor(tensor);
    try {
      this.#addon.download(id, bytes);
    } catch (error) {
      throw toStatusError(error);
    }
    return tensor;
  }

  memory(): MemoryUsage {
    // Otherwise the last few buffers that were dropped would be counted for ever.
    this.#heap.emptyNursery();
    return this.#addon.memory();
  }
}

let device: Device | undefined;

/**
 * The native CPU device of this thread. The first call loads the addon, and throws a `StatusError` of code
 * `UNAVAILABLE` if it cannot.
 */
export function cpuDevice(): Device {
  device ??= new CpuDevice(loadAddon());
  return device;
}
