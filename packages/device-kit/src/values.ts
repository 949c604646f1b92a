// Seeded values for the operands of cases.

import type { DType, HostTensor, TensorType } from '@haft/core';
import {
  allocateHost,
  DTYPES,
  elementCount,
  encodeNumbers,
  type IntegerDType,
  integerRange,
  isBigInteger,
  isComplex,
  isFloat,
  isInteger,
  isOpaque,
  type NumericData,
} from '@haft/core/internal';
import { bytesOfTensor } from './bytes.js';

export const INTEGERS: readonly DType[] = DTYPES.filter(isInteger);
export const FLOATS: readonly DType[] = ['float32', 'float64'];
export const NUMBERS: readonly DType[] = [...INTEGERS, ...FLOATS];
export const REALS: readonly DType[] = ['bool', ...NUMBERS];
export const CASTABLE: readonly DType[] = [...REALS, 'float16', 'bfloat16'];
/** All that a device may be asked to hold. */
export const STORABLE: readonly DType[] = DTYPES.filter((dtype) => dtype !== 'string' && !isOpaque(dtype));

/** Uniform on [0, 1). */
export type Random = () => number;
export type Draw = (type: TensorType, random: Random) => HostTensor;

/** A Lehmer generator, which is exact in doubles. */
export function seeded(seed: number): Random {
  const modulus = 2 ** 31 - 1;
  let state = ((Math.abs(seed) % modulus) * 7919 + 104729) % modulus || 1;
  return () => {
    state = (state * 48271) % modulus;
    return state / modulus;
  };
}

export function choose<T>(random: Random, choices: readonly T[]): T {
  return choices[Math.floor(random() * choices.length)];
}

/** Draws each number in turn. A complex element takes two. */
export function each(draw: (random: Random, index: number) => number | bigint): Draw {
  return ({ dtype, shape }, random) => {
    const length = elementCount(shape) * (isComplex(dtype) ? 2 : 1);
    const numbers = Array.from({ length }, (_, index) => draw(random, index));
    return encodeNumbers(numbers, dtype, shape);
  };
}

export function listed(values: readonly (number | bigint)[]): Draw {
  return each((_, index) => values[index % values.length]);
}

const FLOAT_EDGES = [0, -0, 1, -1, 0.5, -0.5, 1.5, 2, 2.5, -2.5, -3, 1e-30, 88, -104, 1e10, 1e30, -1e30];
const NOT_FINITE = [NaN, Infinity, -Infinity];

/** The values at which implementations differ. None is denormal, as a device may flush those. */
export function edgesOf(dtype: DType): readonly (number | bigint)[] {
  if (dtype === 'bool') return [0, 1];
  if (!isInteger(dtype)) return [...FLOAT_EDGES, ...NOT_FINITE];
  const [lowest, highest] = integerRange(dtype as IntegerDType);
  const edges = [lowest, highest, highest - 1n, 0n, 1n, -1n, 2n, 3n, -5n, 7n, 8n, 31n, 32n, 63n, 64n];
  return isBigInteger(dtype) ? [...edges, 2n ** 53n + 1n] : edges.map(Number);
}

/** Any bit pattern, but for a bool. */
export const anyBits: Draw = (type, random) => {
  const tensor = allocateHost(type);
  const bytes = bytesOfTensor(tensor);
  for (let i = 0; i < bytes.length; i++) bytes[i] = random() * (type.dtype === 'bool' ? 2 : 256);
  return tensor;
};

/** From the whole range of a real or half type, with many edges among them. */
export const wild: Draw = (type, random) => {
  const edges = edgesOf(type.dtype);
  const magnitude = (): number => (2 * random() - 1) * choose(random, [1e-2, 1, 1, 10, 100, 1e5]);
  const others = isFloat(type.dtype) ? undefined : (anyBits(type, random).data as NumericData);
  const draw = (_: Random, index: number): number | bigint =>
    random() < 0.25 ? choose(random, edges) : (others?.[index] ?? magnitude());
  return each(draw)(type, random);
};

/** Whole numbers from -3 to 3: they tie often, and their sums are exact in any order. */
export const small: Draw = (type, random) =>
  type.dtype === 'bool' ? anyBits(type, random) : each(() => Math.floor(random() * 7) - 3)(type, random);

/** As `small`, with a few NaN and infinities if the type has them. */
export const spiked: Draw = (type, random) => {
  if (!isFloat(type.dtype)) return small(type, random);
  return each(() => (random() < 0.08 ? choose(random, NOT_FINITE) : Math.floor(random() * 7) - 3))(type, random);
};

/** Every digit in use: floats from -1 to 1, and integers from their whole range. */
export const dense: Draw = (type, random) =>
  isFloat(type.dtype) || isComplex(type.dtype) ? each(() => 2 * random() - 1)(type, random) : wild(type, random);
