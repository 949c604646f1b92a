// The error function and log-gamma, for which StableHLO has no op.

import type { Value } from '../text/block.js';
import { type Hlo, upTo } from '../text/hlo.js';

/** Below this size the power series of erf is used, and from there on the sum for erfc. */
const SERIES_LIMIT = 1;
/** erfc is zero from here on, even in float64. */
const ERFC_VANISHES = 30;

/** The coefficients are those of x⁰, x¹ and so on. */
function polynomial(h: Hlo, x: Value, coefficients: readonly number[]): Value {
  const highest = h.full(x, coefficients[coefficients.length - 1]);
  return coefficients.slice(0, -1).reduceRight((sum, coefficient) => h.add(h.mul(sum, x), coefficient), highest);
}

function erfBySeries(h: Hlo, x: Value): Value {
  let term = 2 / Math.sqrt(Math.PI);
  const coefficients = upTo(x.dtype === 'float32' ? 11 : 19).map((n) => {
    if (n > 0) term /= -n;
    return term / (2 * n + 1);
  });
  return h.mul(x, polynomial(h, h.mul(x, x), coefficients));
}

/** The trapezoidal rule on an integral for erfc, less the residue at its pole (Chiarella and Reichel, 1968). */
function erfcBySum(h: Hlo, size: Value): Value {
  // The relative error is about exp(-(π / step)²).
  const [step, count] = size.dtype === 'float32' ? [0.7, 6] : [0.5, 13];
  const x = h.binary('minimum', size, ERFC_VANISHES);
  const square = h.mul(x, x);
  let sum = h.div(1, square);
  for (let k = count; k > 0; k--) {
    const node = (k * step) ** 2;
    sum = h.add(sum, h.div(2 * Math.exp(-node), h.add(square, node)));
  }
  const estimate = h.mul(h.mul(h.mul(x, step / Math.PI), sum), h.unary('exponential', h.unary('negate', square)));
  const residue = h.div(2, h.unary('exponential_minus_one', h.mul(x, (2 * Math.PI) / step)));
  return h.select(h.compare(x, 'LT', Math.PI / step), h.sub(estimate, residue), estimate);
}

export function erf(h: Hlo, x: Value): Value {
  const size = h.unary('abs', x);
  const far = h.mul(h.unary('sign', x), h.sub(1, erfcBySum(h, size)));
  return h.select(h.compare(size, 'LT', SERIES_LIMIT), erfBySeries(h, x), far);
}

export function erfc(h: Hlo, x: Value): Value {
  const size = h.unary('abs', x);
  const tail = erfcBySum(h, size);
  const far = h.select(h.compare(x, 'LT', 0), h.sub(2, tail), tail);
  return h.select(h.compare(size, 'LT', SERIES_LIMIT), h.sub(1, erfBySeries(h, x)), far);
}

/** B₂ₙ / (2n (2n - 1)), from the Bernoulli numbers. */
const STIRLING = [1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156, -3617 / 122400];
/** From here on, those terms are exact to float64. */
const STIRLING_START = 8;

/** Stirling's series, after Γ(x + 1) = x Γ(x) has moved a small argument up. */
function lgammaOfPositive(h: Hlo, x: Value): Value {
  const isSmall = h.compare(x, 'LT', STIRLING_START);
  const z = h.select(isSmall, h.add(x, STIRLING_START), x);
  const skipped = upTo(STIRLING_START - 1).reduce((product, k) => h.mul(product, h.add(x, k + 1)), x);
  const series = h.div(polynomial(h, h.div(1, h.mul(z, z)), STIRLING), z);
  const leading = h.mul(h.sub(z, 0.5), h.sub(h.unary('log', z), 1));
  const constant = (Math.log(2 * Math.PI) - 1) / 2;
  return h.sub(h.add(leading, h.add(series, constant)), h.select(isSmall, h.unary('log', skipped), 0));
}

/** In float64 whatever the dtype, because the terms cancel near the zeros at 1 and 2. */
export function lgamma(h: Hlo, given: Value): Value {
  const x = h.convert(given, 'float64');
  const isNegative = h.compare(x, 'LT', 0);
  const positive = lgammaOfPositive(h, h.select(isNegative, h.sub(1, x), x));
  const fraction = h.unary('abs', h.sub(x, h.unary('round_nearest_even', x)));
  const logSine = h.unary('log', h.unary('sine', h.mul(fraction, Math.PI)));
  const finite = h.select(isNegative, h.sub(h.sub(Math.log(Math.PI), logSine), positive), positive);
  const exact = h.select(h.or(h.compare(x, 'EQ', 1), h.compare(x, 'EQ', 2)), 0, finite);
  return h.convert(h.select(h.compare(h.unary('abs', x), 'EQ', Infinity), Infinity, exact), given.dtype);
}
