import { callFunction } from '../execution/call.js';
import type { Context } from '../execution/contexts.js';
import { contextOf, contextOfInputs, type Input } from '../execution/dispatch.js';
import { stillHold } from '../execution/setting.js';
import { state } from '../execution/state.js';
import { requireOptions } from '../support/checks.js';
import { Variable } from '../variable.js';
import { type CallKey, callKey, type SignatureTree } from './call-key.js';
import { requireFunction } from './callbacks.js';
import { type Traced, traceFunction } from './tracing.js';
import { mapTensors, withTensors } from './tree.js';

/** The options of `jit`. */
export interface JitOptions {
  /**
   * The type of each argument. A `null` size is free, so that one trace serves every size; a `null` shape also leaves
   * the rank free. Without a signature, each new shape is traced anew.
   */
  readonly signature?: readonly SignatureTree[];
  /** Shown in messages. The default is the function's own name. */
  readonly name?: string;
}

/** A function that `jit` has made, which owns its traces. */
export interface Jitted<Args extends unknown[], Result> extends Disposable {
  (...args: Args): Result;
  /** How many times the function has been traced. */
  readonly traceCount: number;
  /** Drops the traces, and with them the tensors that they captured. A later call traces again. */
  dispose(): void;
}

/** The traces that one function keeps. The least recently used goes first. */
const MOST_TRACES = 64;
const TRACES_BEFORE_WARNING = 8;

type Entry = Traced<unknown>;

class TraceCache<Args extends unknown[]> {
  count = 0;
  readonly #entries = new Map<string, Entry>();

  constructor(
    private readonly callback: (...args: Args) => unknown,
    private readonly name: string,
  ) {}

  /** Calls `use` with the trace for a call. */
  with<T>(call: CallKey, args: Args, use: (entry: Entry) => T): T {
    const context = call.tensors[0]?.context ?? state.trace?.context;
    const key = this.#keyForSettings(`${context?.deviceName}${call.key}`);
    const entry = this.#entries.get(key) ?? this.#trace(call, args);
    this.#entries.delete(key);
    // A trace that uses tensors of the trace around it is of no use once that has ended.
    if (entry.captures.some((capture) => contextOf(capture) === undefined)) {
      try {
        return use(entry);
      } finally {
        entry.release();
      }
    }
    this.#entries.set(key, entry);
    if (this.#entries.size > MOST_TRACES) this.#evictOldest();
    return use(entry);
  }

  clear(): void {
    for (const entry of this.#entries.values()) entry.release();
    this.#entries.clear();
  }

  /** The same arguments may have a trace for each mode of a model. */
  #keyForSettings(key: string): string {
    const entry = this.#entries.get(key);
    return entry === undefined || stillHold(entry.settings) ? key : this.#keyForSettings(`${key}+`);
  }

  #evictOldest(): void {
    const [[key, entry]] = this.#entries;
    this.#entries.delete(key);
    entry.release();
  }

  #trace({ tensors, specs }: CallKey, args: Args): Entry {
    const { name } = this;
    const request = {
      op: 'jit',
      name,
      parameters: specs,
      args: tensors.map((tensor) => tensor.handle),
      context: tensors[0]?.context,
      mayCreateVariables: this.count === 0,
    };
    const traced = traceFunction(request, (parameters) => {
      let next = 0;
      return this.callback(...mapTensors(args, (tensor) => (tensor instanceof Variable ? tensor : parameters[next++])));
    });
    if (++this.count === TRACES_BEFORE_WARNING) {
      console.warn(
        `haft: the jitted function ${name} has been traced ${this.count} times, which is slow. Pass numbers that ` +
          'change as tensors, and give sizes that change a signature with null for them.',
      );
    }
    return traced;
  }
}

/** On one device, an async argument or capture makes the call async. */
function homeOfCall(inputs: readonly Input[], first: Context | undefined): Context | undefined {
  const context = contextOfInputs(inputs);
  return context?.kind === 'kTfrt' && context.deviceName === (first ?? context).deviceName ? context : first;
}

/**
 * Makes a function that records the ops of `callback` once, optimises them, and from then on runs them in one native
 * call. Arguments and results are tensors, or arrays and objects of them.
 *
 * `callback` runs only while it is traced, on tensors that have no values, so JavaScript side effects happen only
 * then. Other arguments, and any JavaScript values that it reads, are fixed in the trace; a new value of an argument
 * makes a new trace. Variables are read and assigned, and random numbers drawn, in every call.
 */
export function jit<Args extends unknown[], Result>(
  callback: (...args: Args) => Result,
  options: JitOptions = {},
): Jitted<Args, Result> {
  requireOptions(options, 'jit');
  requireFunction(callback, 'jit');
  const cache = new TraceCache(callback, options.name ?? (callback.name || 'anonymous'));
  const jitted = (...args: Args): Result => {
    const call = callKey(args, options.signature);
    return cache.with(call, args, (entry) => {
      const inputs = [...call.tensors, ...entry.captures];
      const outputs = callFunction(
        'jit',
        entry.fn,
        inputs,
        homeOfCall(inputs, call.tensors[0]?.context ?? entry.context),
      );
      return withTensors(entry.result, outputs) as Result;
    });
  };
  const dispose = (): void => cache.clear();
  Object.defineProperty(jitted, 'traceCount', { get: () => cache.count });
  return Object.assign(jitted, { dispose, [Symbol.dispose]: dispose }) as Jitted<Args, Result>;
}
