import type { DType, HostTensor, Shape } from '@haft/core';
import {
  allocateHost,
  decodeNumbers,
  denseStrides,
  formatType,
  isComplex,
  isFloat,
  realDType,
  sameShape,
} from '@haft/core/internal';
import { bytesOfTensor } from './bytes.js';
import { demand } from './check.js';

/**
 * How near a float result must be. Other dtypes are always exact.
 *
 * - `bits`: the bytes are the same, as for what is only moved.
 * - `exact`: the same number, with the same sign if it is zero. Any NaN will do for a NaN.
 * - `relative`: within the tolerance, relative to the result.
 * - `mixed`: the same, or within the tolerance absolutely, as for a sum whose terms cancel.
 */
export type Accuracy = 'bits' | 'exact' | 'relative' | 'mixed';

const SMALLEST_NORMAL: Partial<Record<DType, number>> = {
  float32: 2 ** -126,
  bfloat16: 2 ** -126,
  float64: 2 ** -1022,
};

export interface Tolerances {
  readonly float32: number;
  readonly float64: number;
}

export const DEFAULT_TOLERANCES: Tolerances = { float32: 1e-5, float64: 1e-11 };

function isAcceptable(got: number, wanted: number, dtype: DType, accuracy: Accuracy, tolerance: number): boolean {
  if (Object.is(got, wanted)) return true;
  if (!Number.isFinite(wanted)) return false;
  const error = Math.abs(got - wanted);
  const smallest = SMALLEST_NORMAL[dtype] ?? 0;
  // A device may flush a denormal result to zero.
  if (wanted !== 0 && Math.abs(wanted) < smallest && error < smallest) return true;
  if (accuracy === 'exact') return false;
  return error <= tolerance * (Math.abs(wanted) + (accuracy === 'mixed' ? 1 : 0));
}

/** The numbers that differ, by their place in `data`. */
export function mismatches(
  actual: HostTensor,
  expected: HostTensor,
  accuracy: Accuracy,
  tolerances = DEFAULT_TOLERANCES,
): number[] {
  const dtype = realDType(expected.dtype);
  const { length } = expected.data;
  if (accuracy === 'bits' || !isFloat(dtype)) {
    const [got, wanted] = [actual, expected].map(bytesOfTensor);
    const wrong = new Set<number>();
    for (let i = 0; i < wanted.length; i++) {
      if (got[i] !== wanted[i]) wrong.add(Math.floor((i * length) / wanted.length));
    }
    return [...wrong];
  }
  const tolerance = dtype === 'float64' ? tolerances.float64 : tolerances.float32;
  const [got, wanted] = [actual, expected].map(decodeNumbers) as Float64Array[];
  return [...wanted.keys()].filter((i) => !isAcceptable(got[i], wanted[i], dtype, accuracy, tolerance));
}

export function formatNumber(tensor: HostTensor, index: number): string {
  const value = decodeNumbers(tensor)[index];
  return Object.is(value, -0) ? '-0' : String(value);
}

function formatPosition(element: number, shape: Shape): string {
  const position = denseStrides(shape).map((stride, axis) => Math.floor(element / stride) % shape[axis]);
  return `[${position.join(', ')}]`;
}

/** Such as `element [0, 2] is 1, but must be 3 (2 of 6 differ)`. */
export function describeMismatch(actual: HostTensor, expected: HostTensor, wrong: readonly number[]): string {
  const [first] = wrong;
  const { dtype, shape, data } = expected;
  const place = isComplex(dtype)
    ? `the ${first % 2 === 0 ? 'real' : 'imaginary'} part of element ${formatPosition(first >> 1, shape)}`
    : `element ${formatPosition(first, shape)}`;
  const [got, wanted] = [actual, expected].map((tensor) => formatNumber(tensor, first));
  const difference =
    got === wanted ? `has other bits than the ${wanted} it must be` : `is ${got}, but must be ${wanted}`;
  return `${place} ${difference} (${wrong.length} of ${data.length} differ)`;
}

/** What `download` gave must be stored as every other tensor of its type is. */
export function demandType(actual: HostTensor, { dtype, shape }: Pick<HostTensor, 'dtype' | 'shape'>): void {
  const model = allocateHost({ dtype, shape }).data;
  const hasType = actual?.dtype === dtype && Array.isArray(actual.shape) && sameShape(actual.shape, shape);
  demand(
    hasType,
    `download must return { dtype, shape, data } with the type that it was given, ${formatType({ dtype, shape })}`,
  );
  demand(
    actual.data instanceof model.constructor && actual.data.length === model.length,
    `download gave ${actual.data?.constructor?.name} of length ${actual.data?.length} for ` +
      `${formatType({ dtype, shape })}, which is stored as ${model.constructor.name} of length ${model.length}`,
  );
}

export function demandSame(
  actual: HostTensor,
  expected: HostTensor,
  subject: string,
  accuracy: Accuracy = 'bits',
): void {
  const wrong = mismatches(actual, expected, accuracy);
  if (wrong.length > 0) demand(false, `${subject}: ${describeMismatch(actual, expected, wrong)}`);
}
