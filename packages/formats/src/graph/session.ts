// Runs parts of a graph, each as one function that is imported at first use.

import { GraphContext, type GraphFunction } from '@haft/backend-graph';
import { StatusError, type TensorSpec } from '@haft/core';
import { failedPrecondition, invalidArgument } from '@haft/core/internal';
import type { Context, Tensor } from '@haft/tensor';
import { callFunction, describe } from '@haft/tensor/internal';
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

/** The functions that a session keeps. The least recently used goes first. */
const MOST_FUNCTIONS = 256;

export class Session {
  readonly resources: Resources;
  #graph: DecodedGraph | undefined;
  readonly #functions = new Map<string, Imported>();

  constructor(graph: DecodedGraph, context: Context) {
    this.#graph = graph;
    this.resources = new Resources(context);
  }

  get graph(): DecodedGraph {
    if (this.#graph === undefined) throw failedPrecondition('it was used after it was disposed.');
    return this.#graph;
  }

  /** The function for `key`. `cut` is called only if there is none yet. */
  prepare(key: string, cut: () => Cut): Imported {
    const imported = this.#functions.get(key) ?? importCut(this.graph, this.resources, cut());
    this.#functions.delete(key);
    this.#functions.set(key, imported);
    if (this.#functions.size > MOST_FUNCTIONS) this.#functions.delete(this.#functions.keys().next().value as string);
    return imported;
  }

  call({ fn, captures }: Imported, feeds: readonly Tensor[]): Tensor[] {
    const { context } = this.resources;
    const moved: Tensor[] = [];
    try {
      for (const feed of feeds) moved.push(feed.context === context ? feed : feed.to(context));
      return callFunction('run', fn, [...moved, ...captures], context);
    } finally {
      for (const [index, tensor] of moved.entries()) if (tensor !== feeds[index]) tensor.dispose();
    }
  }

  dispose(): void {
    this.#graph = undefined;
    this.#functions.clear();
    this.resources.release();
  }
}

/** Traces a cut. The variables, tables and large constants that it needs are made in `resources`, or found there. */
export function importCut(graph: DecodedGraph, resources: Resources, { name, feeds, fetches }: Cut): Imported {
  const body = graph.bodyFor(fetches, feeds.keys());
  const { unsupported } = new Survey(graph).add(body.reach(fetches, feeds));
  if (unsupported.size > 0) throw unsupportedError(unsupported);
  const trace = new GraphContext(name, { capturesValues: true });
  try {
    const emitter = new Emitter(trace, resources);
    const fed = new Map([...feeds].map(([tensor, spec]) => [tensor, trace.addParameter(spec)]));
    const frame = new Frame<Value>(graph, body, fed);
    importNodes(emitter, frame, body.order(fetches, feeds));
    const results = fetches.filter((fetch) => !fetch.startsWith('^')).map((fetch) => emitter.read(frame.get(fetch)));
    return { fn: trace.finalize(results), captures: [...trace.captures] };
  } finally {
    trace.release();
  }
}

/** Puts the name of a file before a status error's message, unless it is already in there. */
export function inFile(error: unknown, path: string): unknown {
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

export function checkSignal(signal: AbortSignal | undefined): void {
  if (signal === undefined) return;
  if (typeof signal?.aborted !== 'boolean') {
    throw invalidArgument(`run: signal must be an AbortSignal, not ${describe(signal)}.`);
  }
  if (signal.aborted) throw new StatusError('CANCELLED', 'run: it was aborted.', { cause: signal.reason });
}
