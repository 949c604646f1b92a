// Elementwise functions of one tensor.

import { isComplex, isInteger, isUnsigned } from '@haft/core/internal';
import { COMPLEX, FLOATS, INEXACT, NUMBERS, type OpDef, REALS, SIGNED, unaryOp } from '../define/index.js';

export const Neg = unaryOp('Neg', {
  dtypes: [...INEXACT, ...SIGNED],
  lower: (p, x) => p.neg(x),
  gradient: (g, { dy }) => g.neg(dy),
  gradientIgnoresInputs: true,
});

export const Abs = unaryOp('Abs', {
  dtypes: REALS,
  lower: (p, x) => (isUnsigned(x.dtype) ? x : p.abs(x)),
  gradient: (g, { x, dy }) => g.mul(dy, g.op('Sign', [x])),
});

/** Zero and NaN give themselves. A complex number gives its direction. */
export const Sign = unaryOp('Sign', {
  dtypes: [...FLOATS, ...SIGNED, ...COMPLEX],
  lower(p, x) {
    if (isComplex(x.dtype)) return p.select(p.equal(x, 0), x, p.div(x, p.cast(p.abs(x), x.dtype)));
    return p.select(p.greater(x, 0), 1, p.select(p.less(x, 0), -1, x));
  },
  gradient: (g, { dy }) => g.zerosLike(dy),
});

export const Floor = unaryOp('Floor', { dtypes: FLOATS, lower: (p, x) => p.unary('floor', x), gradient: null });

export const Ceil = unaryOp('Ceil', { dtypes: FLOATS, lower: (p, x) => p.unary('ceil', x), gradient: null });

/** Halves go to the even neighbour. */
export const Round = unaryOp('Round', {
  dtypes: REALS,
  lower: (p, x) => (isInteger(x.dtype) ? x : p.unary('round', x)),
  gradient: null,
});

export const Square = unaryOp('Square', {
  dtypes: NUMBERS,
  lower: (p, x) => p.mul(x, x),
  gradient: (g, { x, dy }) => g.mul(dy, g.mul(g.conj(x), 2)),
});

export const Sqrt = unaryOp('Sqrt', {
  dtypes: INEXACT,
  lower: (p, x) => p.sqrt(x),
  gradient: (g, { y, dy }) => g.op('SqrtGrad', [y, dy]),
  gradientIgnoresInputs: true,
});

export const Rsqrt = unaryOp('Rsqrt', {
  dtypes: INEXACT,
  lower: (p, x) => p.unary('rsqrt', x),
  gradient: (g, { y, dy }) => g.op('RsqrtGrad', [y, dy]),
  gradientIgnoresInputs: true,
});

export const Reciprocal = unaryOp('Reciprocal', {
  dtypes: INEXACT,
  lower: (p, x) => p.div(1, x),
  gradient: (g, { y, dy }) => g.op('ReciprocalGrad', [y, dy]),
  gradientIgnoresInputs: true,
});

export const Exp = unaryOp('Exp', {
  dtypes: INEXACT,
  lower: (p, x) => p.exp(x),
  gradient: (g, { y, dy }) => g.mul(dy, g.conj(y)),
  gradientIgnoresInputs: true,
});

export const Expm1 = unaryOp('Expm1', {
  dtypes: INEXACT,
  lower: (p, x) => p.unary('expm1', x),
  gradient: (g, { x, dy }) => g.mul(dy, g.op('Exp', [g.conj(x)])),
});

export const Log = unaryOp('Log', {
  dtypes: INEXACT,
  lower: (p, x) => p.log(x),
  gradient: (g, { x, dy }) => g.div(dy, g.conj(x)),
});

export const Log1p = unaryOp('Log1p', {
  dtypes: INEXACT,
  lower: (p, x) => p.unary('log1p', x),
  gradient: (g, { x, dy }) => g.div(dy, g.add(g.conj(x), 1)),
});

export const Sin = unaryOp('Sin', {
  dtypes: INEXACT,
  lower: (p, x) => p.unary('sin', x),
  gradient: (g, { x, dy }) => g.mul(dy, g.op('Cos', [g.conj(x)])),
});

export const Cos = unaryOp('Cos', {
  dtypes: INEXACT,
  lower: (p, x) => p.unary('cos', x),
  gradient: (g, { x, dy }) => g.neg(g.mul(dy, g.op('Sin', [g.conj(x)]))),
});

export const Tanh = unaryOp('Tanh', {
  dtypes: INEXACT,
  lower: (p, x) => p.unary('tanh', x),
  gradient: (g, { y, dy }) => g.op('TanhGrad', [y, dy]),
  gradientIgnoresInputs: true,
});

export const Erf = unaryOp('Erf', {
  dtypes: FLOATS,
  lower: (p, x) => p.unary('erf', x),
  gradient: (g, { x, dy }) => g.mul(dy, 2 / Math.sqrt(Math.PI), g.op('Exp', [g.neg(g.square(x))])),
});

/** The older name of `Reciprocal`. */
export const Inv: OpDef = { ...Reciprocal, name: 'Inv' };

export const Rint = unaryOp('Rint', { dtypes: FLOATS, lower: (p, x) => p.unary('round', x), gradient: null });
