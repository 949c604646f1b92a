// What each elementwise primitive does to one element. Results are rounded or wrapped when they are stored.

import type { DType } from '@haft/core';
import {
  dtypeSize,
  integerRange,
  internalError,
  isBigInteger,
  isFloat,
  isInteger,
  isUnsigned,
} from '@haft/core/internal';
import type { BinaryPrimitive, Reduction, UnaryPrimitive } from '../primitives.js';
import type { Scalar } from './kernel.js';
import { erf, erfc, lgamma } from './special.js';

export type UnaryFunction<T = Scalar> = (x: T) => T;
export type BinaryFunction<T = Scalar> = (a: T, b: T) => T;

type IntegerBinary = Exclude<BinaryPrimitive, 'atan2'>;

function roundHalfToEven(x: number): number {
  const rounded = Math.round(x);
  return rounded - x === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}

function logistic(x: number): number {
  // For very negative x, e^-x overflows although the answer is still above zero.
  return x < 0 ? Math.exp(x) / (1 + Math.exp(x)) : 1 / (1 + Math.exp(-x));
}

/** JavaScript gives NaN for 1 ** NaN and (±1) ** ±Infinity, where C gives 1. */
function floatPower(base: number, exponent: number): number {
  if (base === 1 || (base === -1 && Math.abs(exponent) === Infinity)) return 1;
  return base ** exponent;
}

function smallPower(base: number, exponent: number): number {
  if (exponent < 0) return 0;
  let power = 1;
  let square = base;
  for (let rest = exponent; rest > 0; rest >>>= 1) {
    if (rest & 1) power = Math.imul(power, square);
    square = Math.imul(square, square);
  }
  return power;
}

function bigPower(base: bigint, exponent: bigint): bigint {
  if (exponent < 0n) return 0n;
  let power = 1n;
  let square = base;
  for (let rest = exponent; rest > 0n; rest >>= 1n) {
    if (rest & 1n) power = BigInt.asIntN(64, power * square);
    square = BigInt.asIntN(64, square * square);
  }
  return power;
}

const FLOAT_UNARY: Readonly<Record<Exclude<UnaryPrimitive, 'not'>, UnaryFunction<number>>> = {
  floor: Math.floor,
  ceil: Math.ceil,
  round: roundHalfToEven,
  sqrt: Math.sqrt,
  rsqrt: (x) => 1 / Math.sqrt(x),
  exp: Math.exp,
  expm1: Math.expm1,
  log: Math.log,
  log1p: Math.log1p,
  sin: Math.sin,
  cos: Math.cos,
  tanh: Math.tanh,
  logistic,
  erf,
  erfc,
  lgamma,
  neg: (x) => -x,
  abs: Math.abs,
};

const INTEGER_UNARY: Readonly<Record<'neg' | 'abs' | 'not', UnaryFunction>> = {
  neg: (x) => -x,
  abs: (x) => (x < 0 ? -x : x),
  not: (x) => ~x,
};

const BOOL_UNARY: Readonly<Record<'not', UnaryFunction>> = { not: (x) => (x ? 0 : 1) };

const FLOAT_BINARY: Readonly<Partial<Record<BinaryPrimitive, BinaryFunction<number>>>> = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  div: (a, b) => a / b,
  rem: (a, b) => a % b,
  pow: floatPower,
  max: Math.max,
  min: Math.min,
  atan2: Math.atan2,
};

const BOOL_BINARY: Readonly<Partial<Record<BinaryPrimitive, BinaryFunction<number>>>> = {
  add: (a, b) => a | b,
  mul: (a, b) => a & b,
  max: (a, b) => a | b,
  min: (a, b) => a & b,
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
};

/** Integers of up to 32 bits. Sums and products wrap at once, so that a long run of them stays exact. */
function smallIntegerBinary(dtype: DType): Record<IntegerBinary, BinaryFunction<number>> {
  const lastBit = 8 * dtypeSize(dtype) - 1;
  const clamp = (count: number): number => Math.min(Math.max(count, 0), lastBit);
  return {
    add: (a, b) => (a + b) | 0,
    sub: (a, b) => a - b,
    mul: Math.imul,
    div: (a, b) => (b === 0 ? 0 : Math.trunc(a / b)),
    rem: (a, b) => (b === 0 ? 0 : a % b),
    pow: smallPower,
    max: Math.max,
    min: Math.min,
    and: (a, b) => a & b,
    or: (a, b) => a | b,
    xor: (a, b) => a ^ b,
    shiftLeft: (a, b) => a << clamp(b),
    shiftRight: isUnsigned(dtype) ? (a, b) => a >>> clamp(b) : (a, b) => a >> clamp(b),
  };
}

function clampBigShift(count: bigint): bigint {
  if (count < 0n) return 0n;
  return count > 63n ? 63n : count;
}

const BIG_INTEGER_BINARY: Readonly<Record<IntegerBinary, BinaryFunction<bigint>>> = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => BigInt.asIntN(64, a * b),
  div: (a, b) => (b === 0n ? 0n : a / b),
  rem: (a, b) => (b === 0n ? 0n : a % b),
  pow: bigPower,
  max: (a, b) => (a - b > 0n ? a : b),
  min: (a, b) => (a - b < 0n ? a : b),
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
  shiftLeft: (a, b) => a << clampBigShift(b),
  shiftRight: (a, b) => a >> clampBigShift(b),
};

function entryOf(table: Readonly<Record<string, unknown>>, primitive: string, dtype: DType): unknown {
  const entry = table[primitive];
  if (entry === undefined) throw internalError(`The primitive ${primitive} is not defined on ${dtype}.`);
  return entry;
}

export function unaryFunction(primitive: UnaryPrimitive, dtype: DType): UnaryFunction {
  if (dtype === 'bool') return entryOf(BOOL_UNARY, primitive, dtype) as UnaryFunction;
  return entryOf(isFloat(dtype) ? FLOAT_UNARY : INTEGER_UNARY, primitive, dtype) as UnaryFunction;
}

export function binaryFunction(primitive: BinaryPrimitive, dtype: DType): BinaryFunction {
  if (dtype === 'bool') return entryOf(BOOL_BINARY, primitive, dtype) as BinaryFunction;
  if (isFloat(dtype)) return entryOf(FLOAT_BINARY, primitive, dtype) as BinaryFunction;
  const table = isBigInteger(dtype) ? BIG_INTEGER_BINARY : smallIntegerBinary(dtype);
  return entryOf(table, primitive, dtype) as BinaryFunction;
}

/** The result of a reduction over nothing. */
export function identityOf(combine: Reduction, dtype: DType): Scalar {
  const asElement = isBigInteger(dtype) ? BigInt : Number;
  if (combine === 'add' || combine === 'mul') return asElement(combine === 'add' ? 0 : 1);
  const end = combine === 'max' ? 0 : 1;
  if (isInteger(dtype)) return asElement(integerRange(dtype)[end]);
  return dtype === 'bool' ? end : [-Infinity, Infinity][end];
}

/** Whether `candidate` displaces `best` as the first extreme. NaN beats any number. */
export function beats(combine: 'max' | 'min', candidate: Scalar, best: Scalar): boolean {
  if (Number.isNaN(candidate)) return !Number.isNaN(best);
  return combine === 'max' ? candidate > best : candidate < best;
}
