import type { KernelRun } from '@haft/compiler';
import { formatProgram, type ObservedRun } from '@haft/compiler/internal';
import { formatKernels } from './table.js';

/** The totals over all runs of the kernels that have one name on one device. */
export interface KernelProfile {
  /** Its primitives and their shapes. */
  readonly name: string;
  /** Such as `CPU:0`. */
  readonly device: string;
  readonly calls: number;
  readonly milliseconds: number;
  /** The arithmetic that its primitives are defined by. A multiply-add counts two. */
  readonly flops: number;
  /** What it read and wrote, each operand counted once a call. */
  readonly bytes: number;
  /** Whether it ran here because the context's own device declined it. */
  readonly isFallback: boolean;
}

/** Printing one gives a table of its kernels. */
export interface Profile<T = unknown> {
  /** What the callback gave. */
  readonly result: T;
  /** From the callback's start to the end of its work. Beyond the kernels, this covers compiling and JavaScript. */
  readonly milliseconds: number;
  /** The slowest first. */
  readonly kernels: readonly KernelProfile[];
  /** How many primitives ran on a lower device because the context's own declined them. */
  readonly fallbacks: number;
  /** A listing of each program that ran, if the option `programs` was set. */
  readonly programs: readonly string[];
  /** Every call of a kernel on a timeline, as the JSON that Perfetto and `chrome://tracing` open. */
  chromeTrace(): string;
  toString(): string;
}

interface Call extends KernelRun {
  readonly device: string;
  readonly isFallback: boolean;
}

function callsOf(run: ObservedRun): Call[] {
  const device = `${run.device.type}:${run.device.id ?? 0}`;
  return run.kernels().map((kernel) => ({ ...kernel, device, isFallback: run.fallbacks > 0 }));
}

function totalsOf(calls: readonly Call[]): KernelProfile[] {
  const totals = new Map<string, KernelProfile>();
  for (const { name, device, isFallback, milliseconds, flops = 0, bytes = 0 } of calls) {
    const key = `${device} ${isFallback} ${name}`;
    const before = totals.get(key) ?? { calls: 0, milliseconds: 0, flops: 0, bytes: 0 };
    totals.set(key, {
      name,
      device,
      calls: before.calls + 1,
      milliseconds: before.milliseconds + milliseconds,
      flops: before.flops + flops,
      bytes: before.bytes + bytes,
      isFallback,
    });
  }
  return [...totals.values()].sort((a, b) => b.milliseconds - a.milliseconds);
}

export class RecordedProfile<T> implements Profile<T> {
  readonly milliseconds: number;
  readonly kernels: readonly KernelProfile[];
  readonly fallbacks: number;
  readonly programs: readonly string[];
  readonly #start: number;
  readonly #calls: readonly Call[];

  constructor(
    readonly result: T,
    runs: readonly ObservedRun[],
    start: number,
    listsPrograms = false,
  ) {
    // The last run may still be queued, and the time must not include the work below.
    runs.findLast(({ ended }) => ended !== undefined)?.kernels();
    this.milliseconds = performance.now() - start;
    this.#start = start;
    this.#calls = runs.flatMap(callsOf);
    this.kernels = totalsOf(this.#calls);
    this.fallbacks = runs.reduce((sum, run) => sum + run.fallbacks, 0);
    this.programs = listsPrograms ? [...new Set(runs.map((run) => run.program))].map(formatProgram) : [];
  }

  chromeTrace(): string {
    const tracks = ['profile', ...new Set(this.#calls.map((call) => call.device))];
    const names = tracks.map((name, tid) => ({ ph: 'M', name: 'thread_name', pid: 0, tid, args: { name } }));
    const whole = { ph: 'X', name: 'callback', pid: 0, tid: 0, ts: 0, dur: 1000 * this.milliseconds };
    const kernels = this.#calls.map(({ name, device, isFallback, start, milliseconds, flops, bytes }) => ({
      ph: 'X',
      name,
      cat: isFallback ? 'fallback' : 'kernel',
      pid: 0,
      tid: tracks.indexOf(device),
      ts: 1000 * (start - this.#start),
      dur: 1000 * milliseconds,
      args: { flops, bytes },
    }));
    return JSON.stringify({ traceEvents: [...names, whole, ...kernels] });
  }

  toString(): string {
    return [formatKernels(this), ...this.programs].join('\n\n');
  }

  [Symbol.for('nodejs.util.inspect.custom')](): string {
    return this.toString();
  }
}
