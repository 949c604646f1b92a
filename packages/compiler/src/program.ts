import type { DType, Shape } from '@haft/core';
import type { Primitive, PrimitiveParams } from './primitives.js';

/** One use of a primitive, which is also the one value that it computes. Nodes never change: passes make new ones. */
export interface NodeOf<P extends Primitive> {
  readonly primitive: P;
  readonly params: PrimitiveParams[P];
  readonly operands: readonly Node[];
  readonly dtype: DType;
  readonly shape: Shape;
}

/** A union that narrows on `primitive`. */
export type Node = { [P in Primitive]: NodeOf<P> }[Primitive];

/** Says that the caller gives up `input` after a successful run, and takes `output` in its place. */
export interface Donation {
  readonly input: number;
  readonly output: number;
}

/** A straight-line computation on values of fixed shape. */
export interface Program {
  /** The `input` nodes, by index. Some may be unused. */
  readonly inputs: readonly Node[];
  /** Every other node, each after its operands. A `check` runs although nothing uses it. */
  readonly nodes: readonly Node[];
  /** Any nodes, inputs and constants included, and possibly one node several times. */
  readonly outputs: readonly Node[];
  /** Variable updates. Each input and each output is named at most once, and the two have one dtype and shape. */
  readonly donations: readonly Donation[];
  /** Inputs that are likely to be the same buffers in many runs, so that a device may keep them in a form of its own. */
  readonly weights?: readonly number[];
}
