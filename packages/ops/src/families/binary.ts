// Arithmetic on two tensors that broadcast.

import { isComplex, isInteger, isUnsigned } from '@haft/core/internal';
import {
  binaryOp,
  type Handle,
  INEXACT,
  type Lowering,
  type Node,
  NUMBERS,
  type OpBuilder,
  REALS,
} from '../define/index.js';

/** Fails the run if an integer is divided by zero. Only divisors that meet a dividend count. */
export function checkDivisor(p: Lowering, x: Node, y: Node): void {
  if (isInteger(y.dtype) && !x.shape.includes(0)) p.check(p.equal(y, 0), 'an integer was divided by zero.');
}

/** Whether truncating `x / y` went up rather than down, given the remainder that it left. */
function wasRoundedUp(p: Lowering, remainder: Node, y: Node): Node {
  return p.and(p.notEqual(remainder, 0), p.notEqual(p.less(remainder, 0), p.less(y, 0)));
}

export const AddV2 = binaryOp('AddV2', {
  dtypes: NUMBERS,
  lower: (p, x, y) => p.add(x, y),
  gradient: [(_, { dz }) => dz, (_, { dz }) => dz],
});

export const Sub = binaryOp('Sub', {
  dtypes: NUMBERS,
  lower: (p, x, y) => p.sub(x, y),
  gradient: [(_, { dz }) => dz, (g, { dz }) => g.neg(dz)],
});

export const Mul = binaryOp('Mul', {
  dtypes: NUMBERS,
  lower: (p, x, y) => p.mul(x, y),
  gradient: [(g, { y, dz }) => g.mul(dz, g.conj(y)), (g, { x, dz }) => g.mul(dz, g.conj(x))],
});

/** Integers truncate. */
export const RealDiv = binaryOp('RealDiv', {
  dtypes: NUMBERS,
  lower(p, x, y) {
    checkDivisor(p, x, y);
    return p.div(x, y);
  },
  gradient: [(g, { y, dz }) => g.div(dz, g.conj(y)), (g, { y, z, dz }) => g.neg(g.mul(dz, g.conj(g.div(z, y))))],
});

/** Zero wherever `y` is zero. */
export const DivNoNan = binaryOp('DivNoNan', {
  dtypes: INEXACT,
  lower: (p, x, y) => p.select(p.equal(y, 0), 0, p.div(x, y)),
  gradient: [
    (g, { y, dz }) => g.op('DivNoNan', [dz, g.conj(y)]),
    (g, { y, z, dz }) => g.neg(g.mul(dz, g.conj(g.op('DivNoNan', [z, y])))),
  ],
});

export const FloorDiv = binaryOp('FloorDiv', {
  dtypes: REALS,
  lower(p, x, y) {
    checkDivisor(p, x, y);
    const quotient = p.div(x, y);
    if (!isInteger(x.dtype)) return p.unary('floor', quotient);
    if (isUnsigned(x.dtype)) return quotient;
    return p.select(wasRoundedUp(p, p.binary('rem', x, y), y), p.sub(quotient, 1), quotient);
  },
  gradient: null,
});

/** The remainder of `FloorDiv`, which has the sign of `y`. */
export const FloorMod = binaryOp('FloorMod', {
  dtypes: REALS,
  lower(p, x, y) {
    checkDivisor(p, x, y);
    const remainder = p.binary('rem', x, y);
    return p.select(wasRoundedUp(p, remainder, y), p.add(remainder, y), remainder);
  },
  gradient: [(_, { dz }) => dz, (g, { x, y, dz }) => g.neg(g.mul(dz, g.op('FloorDiv', [x, y])))],
});

/** The logarithm where there is one, and zero elsewhere. */
function logOrZero(g: OpBuilder, x: Handle): Handle {
  const hasLog = g.binary(isComplex(x.dtype) ? 'NotEqual' : 'Greater', x, 0);
  return g.op('Log', [g.select(hasLog, x, 1)]);
}

export const Pow = binaryOp('Pow', {
  dtypes: NUMBERS,
  lower(p, x, y) {
    if (isInteger(y.dtype) && !isUnsigned(y.dtype) && !x.shape.includes(0)) {
      p.check(p.less(y, 0), 'an integer cannot be raised to the negative power {}.', y);
    }
    return p.binary('pow', x, y);
  },
  gradient: [
    (g, { x, y, dz }) => {
      // x^0 is constant, but its formula at x = 0 would be 0 * inf. High derivatives of polynomials all get here.
      const isZeroToZero = g.op('LogicalAnd', [g.binary('Equal', x, 0), g.binary('Equal', y, 0)]);
      return g.mul(dz, g.conj(g.mul(y, g.op('Pow', [g.select(isZeroToZero, 1, x), g.sub(y, 1)]))));
    },
    (g, { x, z, dz }) => g.mul(dz, g.conj(g.mul(z, logOrZero(g, x)))),
  ],
});

/** NaN wins. At a tie, `x` takes the gradient. */
export const Maximum = binaryOp('Maximum', {
  dtypes: REALS,
  lower: (p, x, y) => p.max(x, y),
  gradient: [
    (g, { x, y, dz }) => g.select(g.op('GreaterEqual', [x, y]), dz, 0),
    (g, { x, y, dz }) => g.select(g.op('GreaterEqual', [x, y]), 0, dz),
  ],
});

/** NaN wins. At a tie, `x` takes the gradient. */
export const Minimum = binaryOp('Minimum', {
  dtypes: REALS,
  lower: (p, x, y) => p.min(x, y),
  gradient: [
    (g, { x, y, dz }) => g.select(g.op('LessEqual', [x, y]), dz, 0),
    (g, { x, y, dz }) => g.select(g.op('LessEqual', [x, y]), 0, dz),
  ],
});

/** Of complex numbers, the squared distance. */
export const SquaredDifference = binaryOp('SquaredDifference', {
  dtypes: NUMBERS,
  lower(p, x, y) {
    const difference = p.sub(x, y);
    return p.mul(p.conj(difference), difference);
  },
  gradient: [
    (g, { x, y, dz }) => g.mul(g.add(dz, g.conj(dz)), g.sub(x, y)),
    (g, { x, y, dz }) => g.mul(g.add(dz, g.conj(dz)), g.sub(y, x)),
  ],
});
