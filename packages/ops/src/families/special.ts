// The gamma and error functions' relatives.

import { binaryOp, FLOATS, type Handle, type Lowering, type Node, type OpBuilder, unaryOp } from '../define/index.js';
import { digamma, incompleteGamma, inverseErf, polygamma, zeta } from './special-series.js';

/** Evaluates a formula in float64, as its terms cancel too much for less. */
function inFloat64(formula: (p: Lowering, ...args: Node[]) => Node): (p: Lowering, ...args: Node[]) => Node {
  return (p, ...args) => p.cast(formula(p, ...args.map((arg) => p.cast(arg, 'float64'))), args[0].dtype);
}

export const Erfc = unaryOp('Erfc', {
  dtypes: FLOATS,
  lower: (p, x) => p.unary('erfc', x),
  gradient: (g, { x, dy }) => g.mul(dy, -2 / Math.sqrt(Math.PI), g.op('Exp', [g.neg(g.square(x))])),
});

export const Erfinv = unaryOp('Erfinv', {
  dtypes: FLOATS,
  lower: inFloat64((p, x) => inverseErf(p, x, p.sub(1, p.abs(x)))),
  gradient: (g, { y, dy }) => g.mul(dy, Math.sqrt(Math.PI) / 2, g.op('Exp', [g.square(y)])),
  gradientIgnoresInputs: true,
});

/** The quantile of the standard normal distribution. */
export const Ndtri = unaryOp('Ndtri', {
  dtypes: FLOATS,
  lower: inFloat64((p, x) => p.mul(inverseErf(p, p.sub(p.mul(x, 2), 1), p.mul(p.min(x, p.sub(1, x)), 2)), Math.SQRT2)),
  gradient: (g, { y, dy }) => g.mul(dy, Math.sqrt(2 * Math.PI), g.op('Exp', [g.mul(g.square(y), 0.5)])),
  gradientIgnoresInputs: true,
});

export const Lgamma = unaryOp('Lgamma', {
  dtypes: FLOATS,
  lower: (p, x) => p.unary('lgamma', x),
  gradient: (g, { x, dy }) => g.mul(dy, g.op('Digamma', [x])),
});

/** NaN at the poles. */
export const Digamma = unaryOp('Digamma', {
  dtypes: FLOATS,
  lower: inFloat64(digamma),
  gradient: (g, { x, dy }) => g.mul(dy, g.binary('Polygamma', 1, x)),
});

export const Polygamma = binaryOp('Polygamma', {
  dtypes: FLOATS,
  names: ['a', 'x', 'z'],
  lower: inFloat64(polygamma),
  gradient: [null, (g, { x: order, y: x, dz }) => g.mul(dz, g.op('Polygamma', [g.add(order, 1), x]))],
});

export const Zeta = binaryOp('Zeta', {
  dtypes: FLOATS,
  names: ['x', 'q', 'z'],
  lower: inFloat64(zeta),
  gradient: [null, (g, { x, y: q, dz }) => g.mul(dz, g.neg(x), g.op('Zeta', [g.add(x, 1), q]))],
});

function gammaDensity(g: OpBuilder, a: Handle, x: Handle): Handle {
  return g.op('Exp', [g.sub(g.sub(g.op('Xlogy', [g.sub(a, 1), x]), x), g.op('Lgamma', [a]))]);
}

export const Igamma = binaryOp('Igamma', {
  dtypes: FLOATS,
  names: ['a', 'x', 'z'],
  lower: inFloat64((p, a, x) => incompleteGamma(p, a, x).lower),
  gradient: [
    (g, { x: a, y: x, dz }) => g.mul(dz, g.op('IgammaGradA', [a, x])),
    (g, { x: a, y: x, dz }) => g.mul(dz, gammaDensity(g, a, x)),
  ],
});

export const Igammac = binaryOp('Igammac', {
  dtypes: FLOATS,
  names: ['a', 'x', 'z'],
  lower: inFloat64((p, a, x) => incompleteGamma(p, a, x).upper),
  gradient: [
    (g, { x: a, y: x, dz }) => g.neg(g.mul(dz, g.op('IgammaGradA', [a, x]))),
    (g, { x: a, y: x, dz }) => g.neg(g.mul(dz, gammaDensity(g, a, x))),
  ],
});

export const IgammaGradA = binaryOp('IgammaGradA', {
  dtypes: FLOATS,
  names: ['a', 'x', 'z'],
  lower: inFloat64((p, a, x) => incompleteGamma(p, a, x).slope),
});
