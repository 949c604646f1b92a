// Where StableHLO leaves a result to the compiler, as for an integer divided by zero, Haft's is spelt out.

import type { ElementwisePrimitive } from '@haft/compiler/internal';
import type { DType } from '@haft/core';
import { dtypeSize, integerRange, isFloat, isHalf, isInteger, isUnsigned } from '@haft/core/internal';
import type { Value } from '../text/block.js';
import type { Hlo } from '../text/hlo.js';
import { erf, erfc, lgamma } from './special.js';
import type { Translations } from './translation.js';

type Direct = (h: Hlo, operands: readonly Value[]) => Value;

function direct(name: string): Direct {
  return (h, operands) => h.op(name, operands, operands[0]);
}

function dividing(name: string): Direct {
  return (h, [a, b]) => {
    if (isFloat(a.dtype)) return h.binary(name, a, b);
    const isZero = h.compare(b, 'EQ', 0);
    return h.select(isZero, 0, h.binary(name, a, h.select(isZero, 1, b)));
  };
}

/** XLA's own looks only at the low bits of the exponent. */
function integerPower(h: Hlo, base: Value, exponent: Value): Value {
  const [power] = h.repeat(
    8 * dtypeSize(base.dtype),
    [h.full(base, 1), base, exponent],
    (g, _, [total, square, rest]) => [
      g.select(g.compare(g.and(rest, 1), 'NE', 0), g.mul(total, square), total),
      g.mul(square, square),
      g.binary('shift_right_logical', rest, 1),
    ],
  );
  return h.select(h.compare(exponent, 'LT', 0), 0, power);
}

function shift(h: Hlo, name: string, x: Value, count: Value): Value {
  return h.binary(name, x, h.binary('minimum', h.binary('maximum', count, 0), 8 * dtypeSize(x.dtype) - 1));
}

function cast(h: Hlo, x: Value, dtype: DType): Value {
  if (dtype === 'bool') return h.compare(x, 'NE', 0);
  const source = isHalf(x.dtype) || isHalf(dtype) ? h.convert(x, 'float32') : x;
  const converted = h.convert(source, dtype);
  if (!isFloat(x.dtype) || !isInteger(dtype)) return converted;
  const [lowest, highest] = integerRange(dtype);
  const capped = h.select(h.compare(source, 'GE', Number(highest)), highest, converted);
  return h.select(h.isNaN(source), 0, h.select(h.compare(source, 'LE', Number(lowest)), lowest, capped));
}

export const ELEMENTWISE: Translations<ElementwisePrimitive> = {
  floor: direct('floor'),
  ceil: direct('ceil'),
  round: direct('round_nearest_even'),
  sqrt: direct('sqrt'),
  rsqrt: direct('rsqrt'),
  exp: direct('exponential'),
  expm1: direct('exponential_minus_one'),
  log: direct('log'),
  log1p: direct('log_plus_one'),
  sin: direct('sine'),
  cos: direct('cosine'),
  tanh: direct('tanh'),
  logistic: direct('logistic'),
  erf: (h, [x]) => erf(h, x),
  erfc: (h, [x]) => erfc(h, x),
  lgamma: (h, [x]) => lgamma(h, x),
  neg: direct('negate'),
  abs: (h, [x]) => (isUnsigned(x.dtype) ? x : h.unary('abs', x)),
  not: direct('not'),

  add: direct('add'),
  sub: direct('subtract'),
  mul: direct('multiply'),
  div: dividing('divide'),
  rem: dividing('remainder'),
  pow: (h, [a, b]) => (isFloat(a.dtype) ? h.binary('power', a, b) : integerPower(h, a, b)),
  max: direct('maximum'),
  min: direct('minimum'),
  atan2: direct('atan2'),
  and: direct('and'),
  or: direct('or'),
  xor: direct('xor'),
  shiftLeft: (h, [a, b]) => shift(h, 'shift_left', a, b),
  shiftRight: (h, [a, b]) => shift(h, isUnsigned(a.dtype) ? 'shift_right_logical' : 'shift_right_arithmetic', a, b),

  equal: (h, [a, b]) => h.compare(a, 'EQ', b),
  notEqual: (h, [a, b]) => h.compare(a, 'NE', b),
  less: (h, [a, b]) => h.compare(a, 'LT', b),
  lessEqual: (h, [a, b]) => h.compare(a, 'LE', b),

  select: (h, [condition, a, b]) => h.select(condition, a, b),
  cast: (h, [x], { dtype }) => cast(h, x, dtype),
};
