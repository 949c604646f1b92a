// Complex arithmetic spelt in real primitives, so that no device needs any of its own.

import { unimplemented } from '@haft/core/internal';
import type { BinaryPrimitive, UnaryPrimitive } from '../primitives.js';
import type { Node } from '../program.js';
import type { ElementwiseBuilder } from './elementwise.js';

/** √(a² + b²), scaled so that the squares neither overflow nor vanish. */
function hypot(p: ElementwiseBuilder, a: Node, b: Node): Node {
  const [x, y] = [p.abs(a), p.abs(b)];
  const larger = p.max(x, y);
  const ratio = p.div(p.min(x, y), larger);
  const length = p.select(p.equal(larger, 0), 0, p.mul(larger, p.sqrt(p.add(p.mul(ratio, ratio), 1))));
  return p.select(p.or(p.equal(x, Infinity), p.equal(y, Infinity)), Infinity, length);
}

/** `scale * factor`, but an exact zero `factor` stays zero when `scale` has overflowed. */
function scaled(p: ElementwiseBuilder, scale: Node, factor: Node): Node {
  return p.select(p.equal(factor, 0), factor, p.mul(scale, factor));
}

function sqrt(p: ElementwiseBuilder, re: Node, im: Node): Node {
  const major = p.sqrt(p.add(p.mul(p.abs(re), 0.5), p.mul(hypot(p, re, im), 0.5)));
  const minor = p.select(p.equal(major, 0), 0, p.div(p.abs(im), p.mul(major, 2)));
  const isLeft = p.less(re, 0);
  const height = p.select(isLeft, major, minor);
  // The reciprocal tells -0 from 0, which lie on either side of the branch cut.
  const isBelow = p.or(p.less(im, 0), p.less(p.div(1, im), 0));
  return p.complex(p.select(isLeft, minor, major), p.select(isBelow, p.neg(height), height));
}

function hyperbolic(p: ElementwiseBuilder, x: Node): { sinh: Node; cosh: Node } {
  const [up, down] = [p.unary('expm1', x), p.unary('expm1', p.neg(x))];
  return { sinh: p.mul(p.sub(up, down), 0.5), cosh: p.add(p.mul(p.add(up, down), 0.5), 1) };
}

/** (tanh a + i tan b) / (1 + i tanh a tan b), which cannot overflow. */
function tanh(p: ElementwiseBuilder, re: Node, im: Node): Node {
  const [t, sin, cos] = [p.unary('tanh', re), p.unary('sin', im), p.unary('cos', im)];
  return p.div(p.complex(p.mul(t, cos), sin), p.complex(cos, p.mul(t, sin)));
}

export function complexUnary(p: ElementwiseBuilder, primitive: UnaryPrimitive, z: Node): Node {
  const [re, im] = [p.real(z), p.imag(z)];
  switch (primitive) {
    case 'neg':
      return p.complex(p.neg(re), p.neg(im));
    case 'abs':
      return hypot(p, re, im);
    case 'sqrt':
      return sqrt(p, re, im);
    case 'rsqrt':
      return p.div(1, sqrt(p, re, im));
    case 'exp':
      return p.complex(p.mul(p.exp(re), p.unary('cos', im)), scaled(p, p.exp(re), p.unary('sin', im)));
    case 'expm1': {
      const halfSine = p.unary('sin', p.mul(im, 0.5));
      const real = p.sub(p.mul(p.unary('expm1', re), p.unary('cos', im)), p.mul(p.mul(halfSine, halfSine), 2));
      return p.complex(real, scaled(p, p.exp(re), p.unary('sin', im)));
    }
    case 'log':
      return p.complex(p.log(hypot(p, re, im)), p.binary('atan2', im, re));
    case 'log1p': {
      const shifted = p.add(re, 1);
      const nearZero = p.mul(p.unary('log1p', p.add(p.mul(re, p.add(re, 2)), p.mul(im, im))), 0.5);
      const real = p.select(p.less(hypot(p, re, im), 0.5), nearZero, p.log(hypot(p, shifted, im)));
      return p.complex(real, p.binary('atan2', im, shifted));
    }
    case 'sin': {
      const { sinh, cosh } = hyperbolic(p, im);
      return p.complex(scaled(p, cosh, p.unary('sin', re)), p.mul(p.unary('cos', re), sinh));
    }
    case 'cos': {
      const { sinh, cosh } = hyperbolic(p, im);
      return p.complex(p.mul(p.unary('cos', re), cosh), p.neg(scaled(p, sinh, p.unary('sin', re))));
    }
    case 'tanh':
      return tanh(p, re, im);
    case 'logistic':
      return p.add(p.mul(tanh(p, p.mul(re, 0.5), p.mul(im, 0.5)), 0.5), 0.5);
    default:
      throw unimplemented(`${primitive} is not defined on ${z.dtype}.`);
  }
}

export function complexBinary(p: ElementwiseBuilder, primitive: BinaryPrimitive, x: Node, y: Node): Node {
  const [a, b, c, d] = [p.real(x), p.imag(x), p.real(y), p.imag(y)];
  switch (primitive) {
    case 'add':
    case 'sub':
      return p.complex(p.binary(primitive, a, c), p.binary(primitive, b, d));
    case 'mul':
      return p.complex(p.sub(p.mul(a, c), p.mul(b, d)), p.add(p.mul(a, d), p.mul(b, c)));
    case 'div': {
      // Scaling the divisor to about 1 keeps its squares in range.
      const scale = p.max(p.abs(c), p.abs(d));
      const [u, v] = [p.div(c, scale), p.div(d, scale)];
      const norm = p.add(p.mul(c, u), p.mul(d, v));
      return p.complex(p.div(p.add(p.mul(a, u), p.mul(b, v)), norm), p.div(p.sub(p.mul(b, u), p.mul(a, v)), norm));
    }
    case 'pow': {
      const isZero = p.and(p.equal(x, 0), p.greater(c, 0));
      return p.select(p.equal(y, 0), 1, p.select(isZero, 0, p.exp(p.mul(y, p.log(x)))));
    }
    default:
      throw unimplemented(`${primitive} is not defined on ${x.dtype}.`);
  }
}
