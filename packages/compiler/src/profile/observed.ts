import type { Device, DeviceBuffer, Executable, KernelRun, QueuedRun } from '../device.js';
import type { Program } from '../program.js';
import { bytesOfProgram, flopsOf } from './cost.js';

/** One run of a compiled program. */
export interface ObservedRun {
  readonly device: Device;
  readonly program: Program;
  /** How many of its primitives are here because the chosen device declined them. */
  readonly fallbacks: number;
  /** Settles when the run has ended, if it was queued. */
  readonly ended?: Promise<void>;
  /** Waits for the run if it is queued. One that failed has none. */
  kernels(): readonly KernelRun[];
}

export type RunObserver = (run: ObservedRun) => void;

const observers = new Set<RunObserver>();

/** Tells `observer` of each run that this thread starts, until the function that it returns is called. */
export function observeRuns(observer: RunObserver): () => void {
  observers.add(observer);
  return () => void observers.delete(observer);
}

const MAX_NAMED_PRIMITIVES = 6;

/** Stands for the kernels of a device that reports none. */
function wholeProgram(program: Program, start: number, end: number): KernelRun {
  const primitives = [...new Set(program.nodes.map((node) => node.primitive))].filter((name) => name !== 'constant');
  const more = primitives.length > MAX_NAMED_PRIMITIVES ? ['...'] : [];
  return {
    name: ['program', ...primitives.slice(0, MAX_NAMED_PRIMITIVES), ...more].join(' '),
    start,
    milliseconds: end - start,
    flops: program.nodes.reduce((sum, node) => sum + flopsOf(node), 0),
    bytes: bytesOfProgram(program),
  };
}

/** A device's executable, whose runs can be observed. */
export class ObservedExecutable implements Executable {
  readonly isBrief: boolean | undefined;
  readonly enqueue: Executable['enqueue'];

  constructor(
    private readonly compiled: Executable,
    private readonly device: Device,
    private readonly program: Program,
    private readonly fallbacks = 0,
  ) {
    this.isBrief = compiled.isBrief;
    const enqueue = compiled.enqueue?.bind(compiled);
    this.enqueue = enqueue && ((inputs, after) => this.#enqueue(enqueue, inputs, after));
  }

  run(inputs: readonly DeviceBuffer[]): DeviceBuffer[] {
    return observers.size === 0 ? this.compiled.run(inputs) : this.#runObserved(inputs);
  }

  dispose(): void {
    this.compiled.dispose();
  }

  #runObserved(inputs: readonly DeviceBuffer[]): DeviceBuffer[] {
    const reported: KernelRun[] = [];
    const start = performance.now();
    const outputs = this.compiled.run(inputs, (kernel) => reported.push(kernel));
    const end = performance.now();
    this.#announce(() => this.#kernelsOr(reported, start, end));
    return outputs;
  }

  #enqueue(
    enqueue: NonNullable<Executable['enqueue']>,
    inputs: readonly DeviceBuffer[],
    after: readonly QueuedRun[],
  ): QueuedRun {
    if (observers.size === 0) return enqueue(inputs, after);
    const reported: KernelRun[] = [];
    const start = performance.now();
    const run = enqueue(inputs, after, (kernel) => reported.push(kernel));
    let end: number | undefined;
    const ended = run.ended().then(() => {
      end ??= performance.now();
    });
    const kernels = (): readonly KernelRun[] =>
      run.wait().code === 'OK' ? this.#kernelsOr(reported, start, end ?? performance.now()) : [];
    this.#announce(kernels, ended);
    return run;
  }

  #kernelsOr(reported: readonly KernelRun[], start: number, end: number): readonly KernelRun[] {
    const isIdle = this.program.nodes.every(({ primitive }) => primitive === 'constant' || primitive === 'reshape');
    return reported.length > 0 || isIdle ? reported : [wholeProgram(this.program, start, end)];
  }

  #announce(kernels: ObservedRun['kernels'], ended?: Promise<void>): void {
    const { device, program, fallbacks } = this;
    for (const observer of observers) observer({ device, program, fallbacks, kernels, ended });
  }
}
