// Checking and reshaping what a layer is given, where any size but the last may be free.

import { invalidArgument } from '@haft/core/internal';
import { mul, type Size, sizeOf, type Tensor } from '@haft/tensor';
import { requireTensor, typeOf } from '@haft/tensor/internal';
import type { Float } from '../module.js';

/** `axes` describes the shape: a number is a size, a name is any size, and a leading `'…'` is any number of axes. */
export function checkInput(owner: string, x: Tensor, axes: readonly (number | string)[]): Float {
  const shape = requireTensor(x, owner).partialShape;
  const fixed = axes[0] === '…' ? axes.slice(1) : axes;
  const hasRank = shape !== null && (fixed === axes ? shape.length === axes.length : shape.length >= fixed.length);
  const fits = (size: number | string, axis: number): boolean =>
    typeof size === 'string' || (shape?.at(axis - fixed.length) ?? size) === size;
  if (x.dtype === 'float32' && hasRank && fixed.every(fits)) return x as Float;
  const remedy = x.dtype === 'float32' ? '' : " Convert it with x.cast('float32').";
  throw invalidArgument(`${owner}: expected an input of float32[${axes.join(', ')}], not ${typeOf(x)}.${remedy}`);
}

export function sizesOf(x: Tensor): Size[] {
  return Array.from({ length: x.rank }, (_, axis) => sizeOf(x, axis));
}

export function productOf(sizes: readonly Size[]): Size {
  return sizes.reduce((a, b) => (typeof a === 'number' && typeof b === 'number' ? a * b : mul(a, b)), 1);
}

/**
 * Applies a function of matrices to `[…batch, features]`. One large product is faster than a batch of small ones, and
 * the gradient of its kernel needs no sum.
 */
export function asRows(x: Float, inputSize: number, outputSize: number, apply: (rows: Float) => Float): Float {
  if (x.rank === 2) return apply(x);
  const batch = sizesOf(x).slice(0, -1);
  return apply(x.reshape([productOf(batch), inputSize])).reshape([...batch, outputSize]);
}
