// Shorthand for the two commonest kinds of op.

import type { Node } from '@haft/compiler';
import type { DType } from '@haft/core';
import type { OpBuilder } from '../gradients/op-builder.js';
import { attr } from './attr.js';
import type { Lowering } from './lowering.js';
import { defineOp, type Handle, type OpDef } from './op-def.js';
import { broadcastDims } from './shapes.js';

interface UnarySpec {
  readonly dtypes: readonly DType[];
  /** The names of the input and the output. The default is `x` and `y`. */
  readonly names?: readonly [string, string];
  /** The output's dtype, where it is not the input's. */
  readonly result?: DType;
  lower(p: Lowering, x: Node): Node;
  readonly gradient: ((g: OpBuilder, backward: { x: Handle; y: Handle; dy: Handle }) => Handle) | null;
  readonly gradientIgnoresInputs?: boolean;
}

/** An elementwise function of one tensor. */
export function unaryOp(name: string, spec: UnarySpec): OpDef {
  const { dtypes, names: [input, output] = ['x', 'y'], result = 'T', lower, gradient } = spec;
  return defineOp(name, {
    inputs: { [input]: 'T' },
    outputs: { [output]: result },
    attrs: { T: attr.type(dtypes) },
    shapes: (inputs) => [inputs[input].shape],
    lower: (p, inputs) => [lower(p, inputs[input])],
    gradient: gradient && ((g, { inputs, y, dy }) => ({ [input]: gradient(g, { x: inputs[input], y, dy }) })),
    gradientIgnoresInputs: spec.gradientIgnoresInputs,
  });
}

/** A gradient at the output's shape, which is then summed down to its input's. */
type PartialGradient = (g: OpBuilder, backward: { x: Handle; y: Handle; z: Handle; dz: Handle }) => Handle;

interface BinarySpec {
  readonly dtypes: readonly DType[];
  /** The names of the two inputs and the output. The default is `x`, `y` and `z`. */
  readonly names?: readonly [string, string, string];
  /** The output's dtype, where it is not the inputs'. */
  readonly result?: DType;
  lower(p: Lowering, x: Node, y: Node): Node;
  /** By the first input, unless that has none, and by the second. */
  readonly gradient?: readonly [PartialGradient | null, PartialGradient] | null;
}

/** An elementwise function of two tensors that broadcast. */
export function binaryOp(name: string, spec: BinarySpec): OpDef {
  const { dtypes, names: [first, second, output] = ['x', 'y', 'z'], result = 'T', lower, gradient } = spec;
  return defineOp(name, {
    inputs: { [first]: 'T', [second]: 'T' },
    outputs: { [output]: result },
    attrs: { T: attr.type(dtypes) },
    shapes: (inputs) => [broadcastDims(inputs[first].shape, inputs[second].shape)],
    lower: (p, inputs) => [lower(p, inputs[first], inputs[second])],
    gradient:
      gradient &&
      ((g, { inputs: { [first]: x, [second]: y }, y: z, dy: dz }) => ({
        [first]: () => gradient[0] && g.sumTo(gradient[0](g, { x, y, z, dz }), x),
        [second]: () => g.sumTo(gradient[1](g, { x, y, z, dz }), y),
      })),
  });
}
