// The nodes and edges of a trace.

import type { DType, FunctionKind, PartialShape, TensorSpec, TracingContext, ValueSpec } from '@haft/core';
import { AbstractFunction, type AbstractTensorHandle, type HostTensor, TracingTensorHandle } from '@haft/core';
import { type BoundOp, Const, type PartialInts } from '@haft/ops/internal';

export interface GraphNode {
  readonly name: string;
  readonly op: BoundOp;
  readonly inputs: readonly RecordedHandle[];
  readonly outputs: readonly RecordedHandle[];
}

/** An output of a node, or a parameter. Its graph holds a reference to it for good, so it is never destroyed. */
export abstract class RecordedHandle extends TracingTensorHandle {
  static override classof(handle: AbstractTensorHandle): handle is RecordedHandle {
    return TracingTensorHandle.classof(handle);
  }

  abstract override readonly kind: FunctionKind;
  readonly dtype: DType;
  readonly shape: PartialShape;
  readonly #content: TensorSpec | undefined;
  readonly #knownIntegers: PartialInts | undefined;

  /** @internal */
  constructor(
    /** @internal */
    readonly graph: TracingContext,
    /** @internal Absent for a parameter. */
    readonly node: GraphNode | undefined,
    spec: ValueSpec,
    knownIntegers?: PartialInts,
  ) {
    super();
    this.dtype = spec.dtype;
    this.shape = spec.shape && Object.freeze([...spec.shape]);
    this.#content = spec.content;
    this.#knownIntegers = knownIntegers;
  }

  override get content(): TensorSpec | undefined {
    return this.#content;
  }

  override get knownIntegers(): PartialInts | undefined {
    return this.#knownIntegers;
  }

  /** @internal The value of a constant. */
  fixedValue(): HostTensor | undefined {
    return this.node && constantOf(this.node.op);
  }
}

export function constantOf(op: BoundOp): HostTensor | undefined {
  return op.def === Const ? (op.attrs.value as HostTensor) : undefined;
}

export function isStateful({ def, attrs }: BoundOp): boolean {
  const callsStateful = (value: unknown): boolean =>
    Array.isArray(value) ? value.some(callsStateful) : value instanceof AbstractFunction && value.isStateful;
  return def.isStateful === true || Object.values(attrs).some(callsStateful);
}

/** The nodes, in their order, that are roots or that a root or one of `results` depends on. */
export function nodesNeededFor(
  nodes: readonly GraphNode[],
  results: readonly RecordedHandle[],
  isRoot: (node: GraphNode) => boolean,
): GraphNode[] {
  const needed = new Set(results.map((result) => result.node));
  const kept: GraphNode[] = [];
  for (const node of nodes.toReversed()) {
    if (!needed.has(node) && !isRoot(node)) continue;
    kept.push(node);
    for (const input of node.inputs) needed.add(input.node);
  }
  return kept.reverse();
}
