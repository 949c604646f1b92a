// The backward steps of elementwise functions, as single ops. Exported training graphs hold them too.

import type { DType } from '@haft/core';
import {
  attr,
  binaryOp,
  defineOp,
  FLOATS,
  type Handle,
  INEXACT,
  type Lowering,
  mergeDims,
  type Node,
  type OpBuilder,
  type OpDef,
  REALS,
} from '../define/index.js';
import { SELU_SCALE, SELU_SCALE_ALPHA } from './activation.js';

/** An op that takes a function's output `y` and the gradient `dy`, and gives `dy * slope(y)`. */
function fromOutput(
  name: string,
  backward: (p: Lowering, y: Node, dy: Node) => Node,
  slopeDerivative: (g: OpBuilder, y: Handle) => Handle,
): OpDef {
  return binaryOp(name, {
    dtypes: INEXACT,
    names: ['y', 'dy', 'z'],
    lower: (p, y, dy) => backward(p, p.conj(y), dy),
    gradient: [
      (g, { x: y, y: dy, dz }) => g.mul(g.conj(dz), dy, slopeDerivative(g, g.conj(y))),
      (g, { x: y, dz }) => g.op(name, [g.conj(y), dz]),
    ],
  });
}

export const SqrtGrad = fromOutput(
  'SqrtGrad',
  (p, y, dy) => p.div(p.mul(dy, 0.5), y),
  (g, y) => g.div(-0.5, g.square(y)),
);

export const RsqrtGrad = fromOutput(
  'RsqrtGrad',
  (p, y, dy) => p.mul(p.mul(p.mul(dy, -0.5), y), p.mul(y, y)),
  (g, y) => g.mul(g.square(y), -1.5),
);

export const ReciprocalGrad = fromOutput(
  'ReciprocalGrad',
  (p, y, dy) => p.neg(p.mul(dy, p.mul(y, y))),
  (g, y) => g.mul(y, -2),
);

export const InvGrad: OpDef = { ...ReciprocalGrad, name: 'InvGrad' };

export const TanhGrad = fromOutput(
  'TanhGrad',
  (p, y, dy) => p.mul(dy, p.sub(1, p.mul(y, y))),
  (g, y) => g.mul(y, -2),
);

export const SigmoidGrad = fromOutput(
  'SigmoidGrad',
  (p, y, dy) => p.mul(p.mul(dy, y), p.sub(1, y)),
  (g, y) => g.sub(1, g.mul(y, 2)),
);

interface ActivationGrad {
  readonly dtypes: readonly DType[];
  /** Whether the second input is the activation's input or its output. */
  readonly at: 'features' | 'outputs';
  lower(p: Lowering, gradients: Node, at: Node): Node;
  /** The derivative of the slope by the second input. Absent where the slope is piecewise constant. */
  curvature?(g: OpBuilder, at: Handle): Handle;
}

export function activationGrad(name: string, { dtypes, at, lower, curvature }: ActivationGrad): OpDef {
  return defineOp(name, {
    inputs: { gradients: 'T', [at]: 'T' } as Record<string, string>,
    outputs: { backprops: 'T' },
    attrs: { T: attr.type(dtypes) },
    shapes: (inputs) => [mergeDims(inputs.gradients.shape, inputs[at].shape)],
    lower: (p, inputs) => [lower(p, inputs.gradients, inputs[at])],
    gradient: (g, { inputs, dy }) => ({
      gradients: () => g.op(name, [dy, inputs[at]]),
      [at]: () => (curvature ? g.mul(dy, inputs.gradients, curvature(g, inputs[at])) : g.zerosLike(dy)),
    }),
  });
}

function oneWhereNegative(g: OpBuilder, x: Handle): Handle {
  return g.cast(g.binary('Less', x, 0), x.dtype);
}

export const ReluGrad = activationGrad('ReluGrad', {
  dtypes: REALS,
  at: 'features',
  lower: (p, gradients, x) => p.select(p.greater(x, 0), gradients, 0),
});

export const Relu6Grad = activationGrad('Relu6Grad', {
  dtypes: REALS,
  at: 'features',
  lower: (p, gradients, x) => p.select(p.and(p.greater(x, 0), p.less(x, 6)), gradients, 0),
});

export const EluGrad = activationGrad('EluGrad', {
  dtypes: FLOATS,
  at: 'outputs',
  lower: (p, gradients, y) => p.select(p.less(y, 0), p.mul(gradients, p.add(y, 1)), gradients),
  curvature: oneWhereNegative,
});

export const SeluGrad = activationGrad('SeluGrad', {
  dtypes: FLOATS,
  at: 'outputs',
  lower: (p, gradients, y) => p.mul(gradients, p.select(p.less(y, 0), p.add(y, SELU_SCALE_ALPHA), SELU_SCALE)),
  curvature: oneWhereNegative,
});

export const SoftplusGrad = activationGrad('SoftplusGrad', {
  dtypes: FLOATS,
  at: 'features',
  lower: (p, gradients, x) => p.mul(gradients, p.unary('logistic', x)),
  curvature: (g, x) => g.mul(g.op('Sigmoid', [x]), g.op('Sigmoid', [g.neg(x)])),
});

export const SoftsignGrad = activationGrad('SoftsignGrad', {
  dtypes: FLOATS,
  at: 'features',
  lower(p, gradients, x) {
    const divisor = p.add(p.abs(x), 1);
    return p.div(gradients, p.mul(divisor, divisor));
  },
  curvature: (g, x) => g.mul(g.op('Sign', [x]), -2, g.binary('Pow', g.add(g.op('Abs', [x]), 1), -3)),
});

export const LeakyReluGrad = defineOp('LeakyReluGrad', {
  inputs: { gradients: 'T', features: 'T' },
  outputs: { backprops: 'T' },
  attrs: { alpha: attr.float(0.2), T: attr.type(FLOATS, 'float32') },
  shapes: ({ gradients, features }) => [mergeDims(gradients.shape, features.shape)],
  lower: (p, { gradients, features }, { alpha }) => [
    p.select(p.greater(features, 0), gradients, p.mul(gradients, alpha)),
  ],
  gradient: (g, { inputs: { features }, attrs: { alpha }, dy }) => ({
    gradients: () => g.op('LeakyReluGrad', [dy, features], { alpha }),
    features: () => g.zerosLike(dy),
  }),
});
