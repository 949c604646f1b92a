// Circular and hyperbolic functions, and their inverses, beyond those that are primitives.

import { isComplex } from '@haft/core/internal';
import {
  binaryOp,
  FLOATS,
  type Handle,
  INEXACT,
  type Lowering,
  type Node,
  type OpBuilder,
  type OpDef,
  unaryOp,
} from '../define/index.js';

type Formula = (p: Lowering, x: Node) => Node;

/** Beyond this, 1 is lost beside x² even in float64. */
const LARGE = 2 ** 28;

/** Extends a formula for positive numbers to an odd function. Zeros keep their sign. */
function odd(formula: Formula): Formula {
  return (p, x) => {
    const size = formula(p, p.abs(x));
    return p.select(p.less(x, 0), p.neg(size), p.select(p.greater(x, 0), size, x));
  };
}

function timesI(p: Lowering, z: Node): Node {
  return p.complex(p.neg(p.imag(z)), p.real(z));
}

/** -i f(iz), which turns an odd circular function into its hyperbolic twin, and back. */
function twinOf(formula: Formula): Formula {
  return (p, z) => p.neg(timesI(p, formula(p, timesI(p, z))));
}

/** √(1 - x²), without the cancellation near 1. */
function otherLeg(p: Lowering, x: Node): Node {
  return p.sqrt(p.mul(p.sub(1, x), p.add(x, 1)));
}

/** e^x / 2, which is finite for a little longer than e^x. */
function halfExp(p: Lowering, x: Node): Node {
  const root = p.exp(p.mul(x, 0.5));
  return p.mul(p.mul(root, 0.5), root);
}

/** log(1 + excess), or log(2x) where x is so large that the two agree and the first may overflow. */
function logOfSum(p: Lowering, x: Node, excess: Node): Node {
  return p.select(p.greater(x, LARGE), p.add(p.log(x), Math.LN2), p.unary('log1p', excess));
}

const realAsinh = odd((p, x) => {
  const square = p.mul(x, x);
  return logOfSum(p, x, p.add(x, p.div(square, p.add(p.sqrt(p.add(square, 1)), 1))));
});

// The complex inverses follow Kahan's "Branch cuts for complex elementary functions".
function complexAsin(p: Lowering, z: Node): Node {
  const [below, above] = [p.sqrt(p.sub(1, z)), p.sqrt(p.add(z, 1))];
  const real = p.binary('atan2', p.real(z), p.real(p.mul(below, above)));
  return p.complex(real, realAsinh(p, p.imag(p.mul(p.conj(below), above))));
}

function complexAtanh(p: Lowering, z: Node): Node {
  return p.mul(p.sub(p.unary('log1p', z), p.unary('log1p', p.neg(z))), 0.5);
}

interface Analytic {
  readonly real: Formula;
  readonly complex: Formula;
  derivative(g: OpBuilder, x: Handle, y: Handle): Handle;
}

function analytic(name: string, { real, complex, derivative }: Analytic): OpDef {
  return unaryOp(name, {
    dtypes: INEXACT,
    lower: (p, x) => (isComplex(x.dtype) ? complex : real)(p, x),
    gradient: (g, { x, y, dy }) => g.mul(dy, g.conj(derivative(g, x, y))),
  });
}

function oneMinusSquare(g: OpBuilder, x: Handle): Handle {
  return g.mul(g.sub(1, x), g.add(x, 1));
}

export const Tan = analytic('Tan', {
  real: (p, x) => p.div(p.unary('sin', x), p.unary('cos', x)),
  complex: twinOf((p, z) => p.unary('tanh', z)),
  derivative: (g, _, y) => g.add(g.square(y), 1),
});

export const Asin = analytic('Asin', {
  real: (p, x) => p.binary('atan2', x, otherLeg(p, x)),
  complex: complexAsin,
  derivative: (g, x) => g.op('Rsqrt', [oneMinusSquare(g, x)]),
});

export const Acos = analytic('Acos', {
  real: (p, x) => p.binary('atan2', otherLeg(p, x), x),
  complex(p, z) {
    const [below, above] = [p.sqrt(p.sub(1, z)), p.sqrt(p.add(z, 1))];
    const real = p.mul(p.binary('atan2', p.real(below), p.real(above)), 2);
    return p.complex(real, realAsinh(p, p.imag(p.mul(p.conj(above), below))));
  },
  derivative: (g, x) => g.neg(g.op('Rsqrt', [oneMinusSquare(g, x)])),
});

export const Atan = analytic('Atan', {
  real: (p, x) => p.binary('atan2', x, 1),
  complex: twinOf(complexAtanh),
  derivative: (g, x) => g.div(1, g.add(g.square(x), 1)),
});

export const Sinh = analytic('Sinh', {
  real: odd((p, x) => {
    const grown = p.unary('expm1', x);
    return p.select(p.greater(x, 20), halfExp(p, x), p.mul(p.add(grown, p.div(grown, p.add(grown, 1))), 0.5));
  }),
  complex: twinOf((p, z) => p.unary('sin', z)),
  derivative: (g, x) => g.op('Cosh', [x]),
});

export const Cosh = analytic('Cosh', {
  real(p, x) {
    const larger = halfExp(p, p.abs(x));
    return p.add(larger, p.div(0.25, larger));
  },
  complex: (p, z) => p.unary('cos', timesI(p, z)),
  derivative: (g, x) => g.op('Sinh', [x]),
});

export const Asinh = analytic('Asinh', {
  real: realAsinh,
  complex: twinOf(complexAsin),
  derivative: (g, _, y) => g.div(1, g.op('Cosh', [y])),
});

export const Acosh = analytic('Acosh', {
  real: (p, x) => logOfSum(p, x, p.add(p.sub(x, 1), p.mul(p.sqrt(p.sub(x, 1)), p.sqrt(p.add(x, 1))))),
  complex(p, z) {
    const [below, above] = [p.sqrt(p.sub(z, 1)), p.sqrt(p.add(z, 1))];
    const imaginary = p.mul(p.binary('atan2', p.imag(below), p.real(above)), 2);
    return p.complex(realAsinh(p, p.real(p.mul(p.conj(below), above))), imaginary);
  },
  derivative: (g, _, y) => g.div(1, g.op('Sinh', [y])),
});

export const Atanh = analytic('Atanh', {
  real: odd((p, x) => p.mul(p.unary('log1p', p.div(p.mul(x, 2), p.sub(1, x))), 0.5)),
  complex: complexAtanh,
  derivative: (g, x) => g.div(1, oneMinusSquare(g, x)),
});

function overSquaredRadius(g: OpBuilder, value: Handle, a: Handle, b: Handle): Handle {
  return g.div(value, g.add(g.square(a), g.square(b)));
}

export const Atan2 = binaryOp('Atan2', {
  dtypes: FLOATS,
  names: ['y', 'x', 'z'],
  lower: (p, rise, run) => p.binary('atan2', rise, run),
  gradient: [
    (g, { x: rise, y: run, dz }) => g.mul(run, overSquaredRadius(g, dz, rise, run)),
    (g, { x: rise, y: run, dz }) => g.neg(g.mul(rise, overSquaredRadius(g, dz, rise, run))),
  ],
});
