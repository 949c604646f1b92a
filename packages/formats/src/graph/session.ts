// Runs parts of a graph, each as one function that is imported at first use.

import { GraphContext, type GraphFunction } from '@haft/backend-graph';
import { type HostTensor, StatusError, type TensorSpec } from '@haft/core';
import { failedPrecondition, type Pausable, runInSlices, withoutPauses } from '@haft/core/internal';
import { type Context, Tensor } from '@haft/tensor';
import { BackgroundCaller, callFunction, fromHost } from '@haft/tensor/internal';
import type { DecodedGraph } from './decoded-graph.js';
import { Emitter, type Handle, type Value } from './emitter.js';
import { Frame } from './frame.js';
import { importNodes } from './import-nodes.js';
import { Resources } from './resources.js';
import { Survey, unsupportedError } from './survey.js';

/** A part of a graph. */
export interface Cut {
  /** Shown in messages. */
  readonly name: string;
  /** By `tensorName`, in the order in which their values are passed. */
  readonly feeds: ReadonlyMap<string, TensorSpec>;
  /** Tensors to return, and `^node` for nodes that only have to run. */
  readonly fetches: readonly string[];
}

/** A cut as a function, which takes its captures after the feeds. */
export interface Imported {
  readonly fn: GraphFunction;
  /** The session's resources hold them. */
  readonly captures: readonly Handle[];
}

/** One call of a part of a graph. */
export interface Request {
  /** Names the function. `cut` is called only if there is none of that name yet. */
  readonly key: string;
  cut(): Cut;
}

export interface Call extends Request {
  readonly feeds: readonly (Tensor | HostTensor)[];
  /** What to call the results. */
  readonly outputs: readonly string[];
}

function byName({ outputs }: Call, results: readonly Tensor[]): Record<string, Tensor> {
  return Object.fromEntries(outputs.map((name, index) => [name, results[index]]));
}

/** The functions that a session keeps. The least recently used goes first. */
const MOST_FUNCTIONS = 256;

export class Session {
  readonly resources: Resources;
  readonly #caller: BackgroundCaller | undefined;
  #graph: DecodedGraph | undefined;
  readonly #functions = new Map<string, Imported>();

  constructor(graph: DecodedGraph, context: Context) {
    this.#graph = graph;
    this.resources = new Resources(context);
    this.#caller = BackgroundCaller.on(context);
  }

  get graph(): DecodedGraph {
    if (this.#graph === undefined) throw disposedError();
    return this.#graph;
  }

  /** Imports the function for a request, unless it has been already. */
  *prepare(request: Request): Pausable<Imported> {
    const cached = this.#cached(request);
    if (cached !== undefined) return cached;
    const steps = importInSteps(this.graph, this.resources, request.cut());
    let state = steps.next();
    while (!state.done) {
      yield;
      // The session may have been disposed meanwhile, and must then get no new resources.
      state = this.#graph === undefined ? steps.throw(disposedError()) : steps.next();
    }
    this.#functions.set(request.key, state.value);
    if (this.#functions.size > MOST_FUNCTIONS) this.#functions.delete(this.#functions.keys().next().value as string);
    return state.value;
  }

  runSync(call: Call): Record<string, Tensor> {
    const { fn, captures } = withoutPauses(this.prepare(call));
    const { context } = this.resources;
    const moved: Tensor[] = [];
    try {
      for (const feed of call.feeds) {
        if (feed instanceof Tensor) moved.push(feed.context === context ? feed : feed.to(context));
        else moved.push(fromHost(feed, 'run', context));
      }
      return byName(call, callFunction('run', fn, [...moved, ...captures], context));
    } finally {
      for (const [index, tensor] of moved.entries()) if (tensor !== call.feeds[index]) tensor.dispose();
    }
  }

  /** It takes the feeds' values before it returns. */
  async run(call: Call, signal: AbortSignal | undefined): Promise<Record<string, Tensor>> {
    if (this.#caller === undefined) return this.runSync(call);
    const callee = this.#cached(call) ?? (() => runInSlices(this.prepare(call)));
    return byName(call, await this.#caller.call(callee, call.feeds, signal));
  }

  dispose(): void {
    this.#graph = undefined;
    this.#functions.clear();
    this.resources.release();
  }

  #cached({ key }: Request): Imported | undefined {
    const imported = this.#functions.get(key);
    if (this.#functions.delete(key)) this.#functions.set(key, imported as Imported);
    return imported;
  }
}

function disposedError(): StatusError {
  return failedPrecondition('it was used after it was disposed.');
}

/** Traces a cut. The variables, tables and large constants that it needs are made in `resources`, or found there. */
export function importCut(graph: DecodedGraph, resources: Resources, cut: Cut): Imported {
  return withoutPauses(importInSteps(graph, resources, cut));
}

function* importInSteps(graph: DecodedGraph, resources: Resources, { name, feeds, fetches }: Cut): Pausable<Imported> {
  const body = graph.bodyFor(fetches, feeds.keys());
  const { unsupported } = yield* new Survey(graph).addInSteps(body.reach(fetches, feeds));
  if (unsupported.size > 0) throw unsupportedError(unsupported);
  const trace = new GraphContext(name, { capturesValues: true });
  try {
    const emitter = new Emitter(trace, resources);
    const fed = new Map([...feeds].map(([tensor, spec]) => [tensor, trace.addParameter(spec)]));
    const frame = new Frame<Value>(graph, body, fed);
    yield* importNodes(emitter, frame, body.order(fetches, feeds));
    const results = fetches.filter((fetch) => !fetch.startsWith('^')).map((fetch) => emitter.read(frame.get(fetch)));
    return { fn: trace.finalize(results), captures: [...trace.captures] };
  } finally {
    trace.release();
  }
}

/** Puts the name of a file before a status error's message, unless it is already in there. */
function inFile(error: unknown, path: string): unknown {
  if (!(error instanceof StatusError) || error.message.includes(path)) return error;
  return new StatusError(error.code, `${path}: ${error.message}`, { cause: error.cause });
}

export function withFileName<T>(path: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw inFile(error, path);
  }
}

export async function withFileNameAsync<T>(path: string, action: () => Promise<T>): Promise<T> {
  try {
    return await action();
  } catch (error) {
    throw inFile(error, path);
  }
}
