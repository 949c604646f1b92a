// Sums of products, the one inner loop of matrix products and convolutions.

import type { HostTensor } from '@haft/core';
import { allocateHost, type BigIntArray, isBigInteger, isFloat, type NumberArray } from '@haft/core/internal';

/** For each `i` below `count`: `sums[to + i] += a[at] * b[from + i * stride]`. */
export type AddScaledRow = (to: number, at: number, from: number, stride: number, count: number) => void;

function floatRows(sums: Float64Array, a: NumberArray, b: NumberArray): AddScaledRow {
  return (to, at, from, stride, count) => {
    const scale = a[at];
    for (let i = 0; i < count; i++) sums[to + i] += scale * b[from + i * stride];
  };
}

function smallIntegerRows(sums: NumberArray, a: NumberArray, b: NumberArray): AddScaledRow {
  return (to, at, from, stride, count) => {
    const scale = a[at];
    for (let i = 0; i < count; i++) sums[to + i] += Math.imul(scale, b[from + i * stride]);
  };
}

function bigIntegerRows(sums: BigIntArray, a: BigIntArray, b: BigIntArray): AddScaledRow {
  return (to, at, from, stride, count) => {
    const scale = a[at];
    for (let i = 0; i < count; i++) sums[to + i] += scale * b[from + i * stride];
  };
}

/** Lets `accumulate` add products of `a` and `b` into a float result in float64, or into an integer one exactly. */
export function sumProducts(
  result: HostTensor,
  a: HostTensor,
  b: HostTensor,
  accumulate: (addScaledRow: AddScaledRow) => void,
): void {
  if (a.data.length === 0 || b.data.length === 0) return;
  if (isBigInteger(result.dtype)) {
    accumulate(bigIntegerRows(result.data as BigIntArray, a.data as BigIntArray, b.data as BigIntArray));
  } else if (isFloat(result.dtype)) {
    inFloat64(result, (sums) => accumulate(floatRows(sums, a.data as NumberArray, b.data as NumberArray)));
  } else {
    accumulate(smallIntegerRows(result.data as NumberArray, a.data as NumberArray, b.data as NumberArray));
  }
}

/** Lets `accumulate` add into float64 zeros, and rounds them once into the float `result`. */
export function inFloat64(result: HostTensor, accumulate: (sums: Float64Array) => void): void {
  const wide = result.dtype === 'float64' ? result : allocateHost({ dtype: 'float64', shape: result.shape });
  accumulate(wide.data as Float64Array);
  if (wide !== result) (result.data as Float32Array).set(wide.data as Float64Array);
}
