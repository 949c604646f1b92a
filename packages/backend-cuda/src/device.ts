import type { Device, DeviceBuffer, Executable, MemoryUsage, Node, Program, WritableBuffer } from '@haft/compiler';
import { type Pausable, withoutPauses } from '@haft/compiler/internal';
import type { HostTensor, TensorType } from '@haft/core';
import { allocateHost, byteLength, dtypeSize, invalidArgument, isFloat } from '@haft/core/internal';
import { DECLINED } from './kernels/index.js';
import { type CudaOptions, checkOptions } from './options.js';
import { planInSteps } from './plan/plan.js';
import type { KernelSource, Target } from './plan/types.js';
import { guarded, loadAddon } from './runtime/addon.js';
import { Convolutions } from './runtime/convolutions.js';
import { CudaExecutable } from './runtime/executable.js';
import { CudaBuffer, Heap, type Storage } from './runtime/heap.js';
import { Kernels } from './runtime/kernels.js';
import { openBlas, openCompiler, openDnn, openDriver } from './runtime/libraries.js';
import { bytesOfTensor, LoadedPlan, type Machine } from './runtime/loaded-plan.js';
import { Pool } from './runtime/pool.js';
import { Queue } from './runtime/queue.js';
import { Reclaimer } from './runtime/reclaimer.js';

/** What the driver reports of a GPU, and the versions in use. */
export interface CudaInfo {
  /** The GPU's, such as `NVIDIA H100 80GB HBM3`. */
  readonly name: string;
  /** Such as `9.0`. */
  readonly computeCapability: string;
  readonly memoryBytes: number;
  /** The newest CUDA that the driver runs, such as `13.0`. */
  readonly driverVersion: string;
  readonly nvrtcVersion: string;
}

/** One stream on one GPU, with a pool of memory. */
export interface CudaDevice extends Device {
  readonly info: CudaInfo;
  /** What the device has taken of the GPU's memory: its tensors, and the freed blocks that it keeps for reuse. */
  readonly reservedBytes: number;
  /** Gives the freed blocks back to the driver. */
  trim(): void;
  /** Blocks until the GPU has done all that it was given. Reading a tensor waits by itself, so this is for timing. */
  synchronize(): void;
}

const CONVOLUTIONS: readonly string[] = ['conv', 'convInputGrad', 'convFilterGrad'];

/** Whether the device has kernels for a node, given cuDNN. */
export function hasKernelFor(node: Node): boolean {
  const hasFixedSizes = [node, ...node.operands].every(({ dtype }) => dtypeSize(dtype) > 0);
  return hasFixedSizes && !(DECLINED as readonly string[]).includes(node.primitive);
}

function adopt(storage: Storage): CudaBuffer {
  const buffer = new CudaBuffer(storage);
  storage.drop();
  return buffer;
}

export class StreamDevice implements CudaDevice {
  readonly interfaceVersion = 1;
  readonly type = 'GPU';
  readonly id: number;
  readonly info: CudaInfo;
  fallback: Device | undefined = undefined;
  readonly #machine: Machine;
  readonly #convolutions: Convolutions;
  readonly #target: Target;
  readonly #queue = new Queue();

  constructor({ index, memoryLimit, tf32 }: Required<CudaOptions>, tuning: Pick<Target, 'wideIndicesFrom'> = {}) {
    const addon = loadAddon();
    const { path, version, gpus, cudaVersions } = openDriver(addon);
    if (index >= gpus.length) {
      const found = gpus.map(({ name }, each) => `${each} (${name})`).join(', ');
      throw invalidArgument(`cuda: there is no GPU with index ${index}. The driver shows ${found}.`);
    }
    const { name, architecture, memoryBytes } = gpus[index];
    const compiler = openCompiler(addon, cudaVersions, architecture);
    const stream = new addon.Stream(path, index);
    openBlas(addon, cudaVersions, stream);

    const reclaimer = new Reclaimer(new addon.WeakSlots());
    const pool = new Pool(stream, reclaimer, { limit: memoryLimit, isExact: process.env.HAFT_CUDA_POOL === '0' });
    const computeCapability = (architecture / 10).toFixed(1);
    this.id = index;
    this.info = { name, computeCapability, memoryBytes, driverVersion: version, nvrtcVersion: compiler.native.version };
    this.#machine = { heap: new Heap(stream, pool, reclaimer), kernels: new Kernels(stream, compiler), tf32 };
    this.#convolutions = new Convolutions(stream, tf32, () => openDnn(addon, cudaVersions, stream));
    this.#target = { ...tuning, architecture, prepareConvolution: (problem) => this.#convolutions.prepare(problem) };
  }

  get reservedBytes(): number {
    return this.#machine.heap.pool.reservedBytes;
  }

  supports(node: Node): boolean {
    const needsCudnn = CONVOLUTIONS.includes(node.primitive) && isFloat(node.dtype);
    return hasKernelFor(node) && (!needsCudnn || this.#convolutions.isAvailable());
  }

  compile(program: Program): Executable {
    return withoutPauses(this.compileInSteps(program));
  }

  *compileInSteps(program: Program): Pausable<Executable> {
    const plan = yield* planInSteps(program, this.#target);
    const loaded = guarded(() => new LoadedPlan(this.#machine, plan));
    return new CudaExecutable(loaded, this.#queue);
  }

  /** Compiles many kernels at once, ahead of the programs that need them. */
  loadKernels(kernels: readonly KernelSource[]): void {
    guarded(() => this.#machine.kernels.load(kernels));
  }

  upload(tensor: HostTensor): DeviceBuffer {
    return adopt(guarded(() => this.#machine.heap.upload(bytesOfTensor(tensor))));
  }

  allocate(type: TensorType): WritableBuffer {
    return adopt(guarded(() => this.#machine.heap.allocate(byteLength(type))));
  }

  download(buffer: DeviceBuffer, type: TensorType): HostTensor {
    const { heap } = this.#machine;
    const storage = heap.storageOf(buffer, byteLength(type));
    const tensor = allocateHost(type);
    guarded(() => heap.read(storage, bytesOfTensor(tensor)));
    return tensor;
  }

  memory(): MemoryUsage {
    return guarded(() => this.#machine.heap.memory());
  }

  trim(): void {
    guarded(() => this.#machine.heap.pool.trim());
  }

  synchronize(): void {
    this.#queue.launchAll();
    guarded(() => this.#machine.heap.stream.synchronize());
  }
}

/**
 * Opens a new stream on an NVIDIA GPU, for `createContext({ device })`. If the driver, NVRTC or cuBLAS is missing, it
 * throws a `StatusError` of code `UNAVAILABLE` that says what was looked for.
 */
export function cuda(options: CudaOptions = {}): CudaDevice {
  return guarded(() => new StreamDevice(checkOptions(options)));
}
