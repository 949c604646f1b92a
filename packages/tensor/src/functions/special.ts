// Special functions.

import type { DType } from '@haft/core';
import { binary, type TensorLike, unary } from '../execution/operands.js';
import type { Tensor } from '../tensor.js';

/** `1 - erf(x)`, accurate where that is tiny. */
export function erfc<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Erfc', x);
}

/** The inverse of `erf`. */
export function erfinv<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Erfinv', x);
}

/** The value that a standard normal variable falls below with probability `x`. */
export function ndtri<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Ndtri', x);
}

/** The logarithm of the absolute value of the gamma function. */
export function lgamma<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Lgamma', x);
}

/** The derivative of `lgamma`. */
export function digamma<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Digamma', x);
}

/** The `n`th derivative of `digamma`. */
export function polygamma<D extends DType>(n: TensorLike<D>, x: TensorLike<D>): Tensor<D> {
  return binary('Polygamma', n, x);
}

/** Hurwitz's zeta function: the sum of `(q + k) ** -s` over k = 0, 1, … */
export function zeta<D extends DType>(s: TensorLike<D>, q: TensorLike<D>): Tensor<D> {
  return binary('Zeta', s, q);
}

/** The regularised lower incomplete gamma function, P(a, x). */
export function igamma<D extends DType>(a: TensorLike<D>, x: TensorLike<D>): Tensor<D> {
  return binary('Igamma', a, x);
}

/** `1 - igamma(a, x)`, accurate where that is tiny. */
export function igammac<D extends DType>(a: TensorLike<D>, x: TensorLike<D>): Tensor<D> {
  return binary('Igammac', a, x);
}

/** `x * log(y)`, but 0 wherever `x` is 0. */
export function xlogy<D extends DType>(x: TensorLike<D>, y: TensorLike<D>): Tensor<D> {
  return binary('Xlogy', x, y);
}

/** `x * log1p(y)`, but 0 wherever `x` is 0. */
export function xlog1py<D extends DType>(x: TensorLike<D>, y: TensorLike<D>): Tensor<D> {
  return binary('Xlog1py', x, y);
}
