// Arithmetic on two tensors that broadcast.

import type { HostTensor, Shape } from '@haft/core';
import { allocateHost, denseStrides, isComplex, isInteger, isUnsigned } from '@haft/core/internal';
import {
  attr,
  binaryOp,
  broadcastDims,
  defineOp,
  type Handle,
  INEXACT,
  type Lowering,
  type Node,
  NUMBERS,
  type OpBuilder,
  type OpDef,
  REALS,
  range,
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

/** The strings of `x`, broadcast to `shape`. */
function broadcastStrings(x: HostTensor, shape: Shape): Uint8Array[] {
  const sizes = [...range(shape.length - x.shape.length).fill(1), ...x.shape];
  const [from, to] = [denseStrides(sizes), denseStrides(shape)];
  const source = (index: number): number =>
    sizes.reduce((offset, size, axis) => offset + (Math.floor(index / to[axis]) % size) * from[axis], 0);
  return Array.from(
    allocateHost({ dtype: 'string', shape }).data as Uint8Array[],
    (_, index) => x.data[source(index)] as Uint8Array,
  );
}

/** As `AddV2`, and it also joins strings. */
export const Add = defineOp('Add', {
  inputs: { x: 'T', y: 'T' },
  outputs: { z: 'T' },
  attrs: { T: attr.type([...NUMBERS, 'string']) },
  shapes: ({ x, y }) => [broadcastDims(x.shape, y.shape)],
  lower: (p, { x, y }) => [p.add(x, y)],
  compute({ x, y }) {
    const shape = broadcastDims(x.shape, y.shape) as Shape;
    const tails = broadcastStrings(y, shape);
    const data = broadcastStrings(x, shape).map((head, index) => {
      const joined = new Uint8Array(head.length + tails[index].length);
      joined.set(head);
      joined.set(tails[index], head.length);
      return joined;
    });
    return [{ dtype: 'string', shape, data }];
  },
  gradient: (g, { inputs: { x, y }, dy }) => ({ x: () => g.sumTo(dy, x), y: () => g.sumTo(dy, y) }),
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

export const Div: OpDef = { ...RealDiv, name: 'Div' };

/** Rounds towards zero. */
export const TruncateDiv = binaryOp('TruncateDiv', {
  dtypes: REALS,
  lower(p, x, y) {
    checkDivisor(p, x, y);
    const quotient = p.div(x, y);
    if (isInteger(x.dtype)) return quotient;
    return p.select(p.less(quotient, 0), p.unary('ceil', quotient), p.unary('floor', quotient));
  },
  gradient: null,
});

/** The remainder of `TruncateDiv`, which has the sign of `x`. */
export const TruncateMod = binaryOp('TruncateMod', {
  dtypes: REALS,
  lower(p, x, y) {
    checkDivisor(p, x, y);
    return p.binary('rem', x, y);
  },
  gradient: [(_, { dz }) => dz, (g, { x, y, dz }) => g.neg(g.mul(dz, g.op('TruncateDiv', [x, y])))],
});

export const Mod: OpDef = { ...TruncateMod, name: 'Mod' };

/** Zero wherever `y` is zero, even if `x` is not finite. */
export const MulNoNan = binaryOp('MulNoNan', {
  dtypes: INEXACT,
  lower: (p, x, y) => p.select(p.equal(y, 0), 0, p.mul(x, y)),
  gradient: [(g, { y, dz }) => g.op('MulNoNan', [dz, g.conj(y)]), (g, { x, dz }) => g.op('MulNoNan', [g.conj(x), dz])],
});

/** `x * f(y)`, but zero wherever `x` is zero. `byY` is the derivative by `y`. */
function zeroWithX(
  name: string,
  lower: (p: Lowering, x: Node, y: Node) => Node,
  byY: (g: OpBuilder, x: Handle, y: Handle) => Handle,
): OpDef {
  return binaryOp(name, {
    dtypes: INEXACT,
    lower: (p, x, y) => p.select(p.equal(x, 0), 0, lower(p, x, y)),
    gradient: [
      (g, { x, y, dz }) => g.mul(dz, g.conj(g.op(name, [g.cast(g.binary('NotEqual', x, 0), x.dtype), y]))),
      (g, { x, y, dz }) => g.mul(dz, g.conj(byY(g, x, y))),
    ],
  });
}

export const Xlogy = zeroWithX(
  'Xlogy',
  (p, x, y) => p.mul(x, p.log(y)),
  (g, x, y) => g.op('Xdivy', [x, y]),
);

export const Xlog1py = zeroWithX(
  'Xlog1py',
  (p, x, y) => p.mul(x, p.unary('log1p', y)),
  (g, x, y) => g.op('Xdivy', [x, g.add(y, 1)]),
);

export const Xdivy = zeroWithX(
  'Xdivy',
  (p, x, y) => p.div(x, y),
  (g, x, y) => g.op('Xdivy', [g.neg(x), g.square(y)]),
);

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
