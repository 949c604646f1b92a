// Special functions of float64 values, each in a fixed number of steps so that it needs no loop.

import { type Lowering, type Node, range } from '../define/index.js';

/** B₂, B₄, B₆, … */
const BERNOULLI = [
  1 / 6,
  -1 / 30,
  1 / 42,
  -1 / 30,
  5 / 66,
  -691 / 2730,
  7 / 6,
  -3617 / 510,
  43867 / 798,
  -174611 / 330,
];

/** Terms summed one by one, after which an asymptotic series is exact to the last bit. */
const LEADING_TERMS = 10;

function isWhole(p: Lowering, x: Node): Node {
  return p.equal(p.unary('floor', x), x);
}

/** (-1)^n */
function alternating(p: Lowering, n: Node): Node {
  return p.binary('pow', -1, n);
}

export function digamma(p: Lowering, x: Node): Node {
  const isReflected = p.lessEqual(x, 0);
  const positive = p.select(isReflected, p.sub(1, x), x);
  const far = p.add(positive, LEADING_TERMS);
  const inverseSquare = p.div(1, p.mul(far, far));
  const series = BERNOULLI.reduceRight(
    (sum, bernoulli, k) => p.mul(p.add(sum, bernoulli / (2 * k + 2)), inverseSquare),
    p.scalar(0, x.dtype),
  );
  const value = range(LEADING_TERMS).reduceRight(
    (sum, k) => p.sub(sum, p.div(1, p.add(positive, k))),
    p.sub(p.sub(p.log(far), p.div(0.5, far)), series),
  );
  // The distance to the nearest integer is exact, where πx would not be.
  const angle = p.mul(p.sub(x, p.unary('round', x)), Math.PI);
  const reflected = p.sub(value, p.div(p.mul(p.unary('cos', angle), Math.PI), p.unary('sin', angle)));
  return p.select(isReflected, p.select(isWhole(p, x), NaN, reflected), value);
}

/** The Euler-Maclaurin formula, for q > 0. */
function zetaOfPositive(p: Lowering, s: Node, q: Node): Node {
  const term = (k: number): Node => p.binary('pow', p.add(q, k), p.neg(s));
  const far = p.add(q, LEADING_TERMS);
  const last = term(LEADING_TERMS);
  let sum = p.add(p.div(p.binary('pow', far, p.sub(1, s)), p.sub(s, 1)), p.mul(last, 0.5));
  let factor = p.div(p.mul(last, s), p.mul(far, 2));
  for (const [k, bernoulli] of BERNOULLI.entries()) {
    sum = p.add(sum, p.mul(factor, bernoulli));
    const rising = p.mul(p.add(s, 2 * k + 1), p.add(s, 2 * k + 2));
    factor = p.div(p.mul(factor, rising), p.mul(p.mul(far, far), (2 * k + 3) * (2 * k + 4)));
  }
  // Where the last term has vanished so has the rest, though its formula may be 0 times infinity.
  const rest = p.select(p.equal(s, Infinity), 0, sum);
  return range(LEADING_TERMS).reduceRight((total, k) => p.add(total, term(k)), rest);
}

/** Hurwitz's zeta function: the sum of (q + k)^-s over k = 0, 1, … */
export function zeta(p: Lowering, s: Node, q: Node): Node {
  const isPositive = p.greater(q, 0);
  const fraction = p.sub(q, p.unary('floor', q));
  const positiveTerms = zetaOfPositive(p, s, p.select(isPositive, q, fraction));
  // The sign is NaN unless s is whole, as the negative terms then are.
  const sign = alternating(p, s);
  const negativeTerms = p.sub(zetaOfPositive(p, s, p.sub(1, fraction)), zetaOfPositive(p, s, p.sub(1, q)));
  const atPole = p.select(p.equal(sign, 1), p.scalar(Infinity, s.dtype), NaN);
  const beyond = p.select(isWhole(p, q), atPole, p.add(positiveTerms, p.mul(sign, negativeTerms)));
  return p.select(p.less(s, 1), NaN, p.select(p.equal(s, 1), Infinity, p.select(isPositive, positiveTerms, beyond)));
}

export function polygamma(p: Lowering, n: Node, x: Node): Node {
  const next = p.add(n, 1);
  const higher = p.mul(p.mul(alternating(p, next), p.exp(p.unary('lgamma', next))), zeta(p, next, x));
  return p.select(p.equal(n, 0), digamma(p, x), higher);
}

/** The constant of Winitzki's approximation to erf. */
const WINITZKI = 0.147;
const HALLEY_STEPS = 4;

/** The w for which erf(w) is `y`. `tail` is 1 - |y|, which the caller may know to more digits. */
export function inverseErf(p: Lowering, y: Node, tail: Node): Node {
  const size = p.abs(y);
  const isCentral = p.less(size, 0.5);
  const logarithm = p.log(p.mul(tail, p.add(size, 1)));
  const middle = p.add(p.mul(logarithm, 0.5), 2 / (Math.PI * WINITZKI));
  let w = p.sqrt(p.abs(p.sub(p.sqrt(p.sub(p.mul(middle, middle), p.div(logarithm, WINITZKI))), middle)));
  w = p.select(p.less(size, 0.01), size, w);
  for (let step = 0; step < HALLEY_STEPS; step++) {
    const error = p.select(isCentral, p.sub(p.unary('erf', w), size), p.sub(tail, p.unary('erfc', w)));
    const root = p.exp(p.mul(p.mul(w, w), 0.5));
    const newton = p.mul(p.mul(error, root), p.mul(root, Math.sqrt(Math.PI) / 2));
    w = p.sub(w, p.div(newton, p.add(p.mul(w, newton), 1)));
  }
  const magnitude = p.select(p.equal(tail, 0), Infinity, w);
  return p.select(p.less(y, 0), p.neg(magnitude), magnitude);
}

/** A double-exponential rule for a function on [0, ∞) that decays on a scale of 1. */
const STEP = 1 / 16;
const GRID = range(133).map((index) => index * STEP - 3.75);
const ABSCISSAS = GRID.map((t) => Math.exp(t - Math.exp(-t)));
const WEIGHTS = GRID.map((t, index) => STEP * ABSCISSAS[index] * (1 + Math.exp(-t)));

export interface IncompleteGamma {
  /** The regularised integrals up to x and from x, which add up to 1. */
  readonly lower: Node;
  readonly upper: Node;
  /** The derivative of `lower` by a. */
  readonly slope: Node;
}

/**
 * Integrates the gamma density over log x, from x away from the peak. Below the peak it uses
 * P(a, x) = P(a + 1, x) + x^a e^-x / Γ(a + 1), whose integrand decays quickly however small a is.
 */
export function incompleteGamma(p: Lowering, a: Node, x: Node): IncompleteGamma {
  const isBelow = p.less(x, p.add(a, 1));
  const order = p.select(isBelow, p.add(a, 1), a);
  const width = p.div(1, p.add(p.abs(p.sub(x, order)), p.sqrt(x)));
  const column = (value: Node): Node => p.reshape(value, [...value.shape, 1]);
  const offsets = p.mul(column(p.select(isBelow, p.neg(width), width)), p.vector(ABSCISSAS, x.dtype));
  const density = p.exp(p.sub(p.mul(column(order), offsets), p.mul(column(x), p.unary('expm1', offsets))));
  const integrate = (values: Node): Node =>
    p.mul(
      p.sum(p.mul(values, p.vector(WEIGHTS, x.dtype)), [order.shape.length]),
      p.select(isBelow, p.mul(width, x), width),
    );
  const scale = p.exp(p.sub(p.sub(p.mul(a, p.log(x)), x), p.unary('lgamma', order)));
  const area = p.mul(scale, p.add(integrate(density), p.cast(isBelow, x.dtype)));
  const moment = p.mul(scale, integrate(p.mul(density, offsets)));
  const areaSlope = p.add(p.mul(area, p.sub(p.log(x), digamma(p, order))), moment);

  const isInDomain = p.and(p.greater(a, 0), p.greaterEqual(x, 0));
  const finish = (below: Node, above: Node, atInfinity: number): Node =>
    p.select(isInDomain, p.select(p.equal(x, Infinity), atInfinity, p.select(isBelow, below, above)), NaN);
  return {
    lower: p.select(p.equal(x, 0), 0, finish(area, p.sub(1, area), 1)),
    upper: finish(p.sub(1, area), area, 0),
    slope: p.select(p.equal(x, 0), 0, finish(areaSlope, p.neg(areaSlope), 0)),
  };
}
