// Activation functions. At 0 the ReLU family takes its left slope.

import { attr, defineOp, FLOATS, INEXACT, REALS, unaryOp } from '../define/index.js';

export const SELU_SCALE = 1.0507009873554805;
export const SELU_SCALE_ALPHA = 1.7580993408473768;

const names = ['features', 'activations'] as const;

export const Sigmoid = unaryOp('Sigmoid', {
  dtypes: INEXACT,
  lower: (p, x) => p.unary('logistic', x),
  gradient: (g, { y, dy }) => g.op('SigmoidGrad', [y, dy]),
  gradientIgnoresInputs: true,
});

// The gradient reads the output, so the input can vanish into the epilogue of the product that makes it.
export const Relu = unaryOp('Relu', {
  dtypes: REALS,
  names,
  lower: (p, x) => p.max(x, 0),
  gradient: (g, { y, dy }) => g.op('ReluGrad', [dy, y]),
  gradientIgnoresInputs: true,
});

export const Relu6 = unaryOp('Relu6', {
  dtypes: REALS,
  names,
  lower: (p, x) => p.min(p.max(x, 0), 6),
  gradient: (g, { y, dy }) => g.op('Relu6Grad', [dy, y]),
  gradientIgnoresInputs: true,
});

export const LeakyRelu = defineOp('LeakyRelu', {
  inputs: { features: 'T' },
  outputs: { activations: 'T' },
  attrs: { alpha: attr.float(0.2), T: attr.type(FLOATS, 'float32') },
  shapes: ({ features }) => [features.shape],
  lower: (p, { features }, { alpha }) => [p.select(p.greater(features, 0), features, p.mul(features, alpha))],
  gradient: (g, { inputs: { features }, attrs: { alpha }, dy }) => ({
    features: g.op('LeakyReluGrad', [dy, features], { alpha }),
  }),
});

export const Elu = unaryOp('Elu', {
  dtypes: FLOATS,
  names,
  lower: (p, x) => p.select(p.less(x, 0), p.unary('expm1', x), x),
  gradient: (g, { y, dy }) => g.op('EluGrad', [dy, y]),
  gradientIgnoresInputs: true,
});

export const Selu = unaryOp('Selu', {
  dtypes: FLOATS,
  names,
  lower: (p, x) => p.select(p.less(x, 0), p.mul(p.unary('expm1', x), SELU_SCALE_ALPHA), p.mul(x, SELU_SCALE)),
  gradient: (g, { y, dy }) => g.op('SeluGrad', [dy, y]),
  gradientIgnoresInputs: true,
});

export const Softplus = unaryOp('Softplus', {
  dtypes: FLOATS,
  names,
  // The exponent is never positive, so it cannot overflow.
  lower: (p, x) => p.add(p.max(x, 0), p.unary('log1p', p.exp(p.neg(p.abs(x))))),
  gradient: (g, { x, dy }) => g.op('SoftplusGrad', [dy, x]),
});

export const Softsign = unaryOp('Softsign', {
  dtypes: FLOATS,
  names,
  lower: (p, x) => p.div(x, p.add(p.abs(x), 1)),
  gradient: (g, { x, dy }) => g.op('SoftsignGrad', [dy, x]),
});
