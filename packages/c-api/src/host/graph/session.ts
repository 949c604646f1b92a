import { type ImmediateExecutionTensorHandle as Handle, StatusError, type TensorSpec } from '@haft/core';
import { areCompatible, executeOp, invalidArgument, RefCounted } from '@haft/core/internal';
import { type Imported, importCut, Resources, translate } from '@haft/formats/internal';
import { findCpu } from '../config.js';
import { eager } from '../runtime.js';
import { withTensorFlowCode } from '../status-codes.js';
import type { Graph } from './graph.js';
import { edgeOf, type Node, type Port, specOf } from './node.js';

export interface Run {
  readonly feeds: readonly Port[];
  readonly fetches: readonly Port[];
  readonly targets: readonly Node[];
}

/** The functions that a session keeps. The least recently used goes first. */
const MOST_FUNCTIONS = 256;

/** TensorFlow checks the dtype of a feed, but lets its shape differ from that which a placeholder declares. */
function feedSpec(port: Port, value: Handle): TensorSpec {
  const { dtype, shape } = specOf(port);
  if (value.dtype !== dtype) throw invalidArgument(`${edgeOf(port)} is ${dtype}, but was fed ${value.dtype}.`);
  const isPlaceholder = translate(port.node.def.op)?.kind === 'placeholder';
  return { dtype, shape: isPlaceholder && areCompatible(shape, value.shape) ? shape : null };
}

/** What a TF_Session stands for. Since a graph only grows, a function that was imported from it stays right. */
export class Session extends RefCounted {
  readonly resources = new Resources(eager);
  readonly #functions = new Map<string, Imported>();
  #isClosed = false;

  /** With `cpuCount`, a node that asks for a device other than those is an error. */
  constructor(
    readonly graph: Graph,
    private readonly cpuCount?: number,
  ) {
    super();
    graph.ref();
  }

  /** Borrows a value for each feed; the results are the caller's. */
  run(run: Run, values: readonly Handle[]): Handle[] {
    if (this.#isClosed) throw new StatusError('CANCELLED', 'The session has been closed.');
    const specs = run.feeds.map((feed, index) => feedSpec(feed, values[index]));
    const { fn, captures } = this.#prepare(run, specs);
    try {
      return executeOp(eager, 'StatefulPartitionedCall', [...values, ...captures], { f: fn }) as Handle[];
    } catch (error) {
      throw this.#hasReferenceVariables() ? error : withTensorFlowCode(error);
    }
  }

  close(): void {
    this.#isClosed = true;
    this.#functions.clear();
    this.resources.release();
  }

  protected override destroy(): void {
    this.close();
    this.graph.unref();
  }

  #hasReferenceVariables(): boolean {
    return this.graph.nodes.some(({ def }) => def.op.startsWith('Variable') && def.input.length === 0);
  }

  #prepare(run: Run, specs: readonly TensorSpec[]): Imported {
    const fetches = [...run.fetches.map(edgeOf), ...run.targets.map(({ name }) => `^${name}`)];
    const key = JSON.stringify([run.feeds.map(edgeOf), specs, fetches]);
    const imported = this.#functions.get(key) ?? this.#import(run.feeds, specs, fetches);
    this.#functions.delete(key);
    this.#functions.set(key, imported);
    if (this.#functions.size > MOST_FUNCTIONS) this.#functions.delete(this.#functions.keys().next().value as string);
    return imported;
  }

  #import(ports: readonly Port[], specs: readonly TensorSpec[], fetches: readonly string[]): Imported {
    if (fetches.length === 0) throw invalidArgument('A run needs at least one output or target.');
    const feeds = new Map(ports.map((port, index) => [edgeOf(port), specs[index]]));
    if (feeds.size < ports.length) throw invalidArgument('A tensor is fed twice.');
    const both = fetches.find((fetch) => feeds.has(fetch));
    if (both !== undefined) throw invalidArgument(`${both} is both fed and fetched.`);
    const { decoded } = this.graph;
    for (const { name, device } of this.cpuCount === undefined ? [] : decoded.body.reach(fetches, feeds)) {
      if (findCpu(device, this.cpuCount as number) >= 0) continue;
      throw invalidArgument(
        `There is no device ${device} for the node '${name}'. Set allow_soft_placement to ignore it.`,
      );
    }
    return importCut(decoded, this.resources, { name: 'session', feeds, fetches });
  }
}
