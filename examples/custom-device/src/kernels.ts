// What each accepted primitive does to one element. Storing the result rounds it to float32 or wraps it to int32.

import type { DType, Node, Primitive } from 'haft/device-kit';

export type Kernel = (a: number, b: number, c: number) => number;
type Kernels = Partial<Record<Primitive, Kernel>>;

/** `Math.round` takes halves up, not to even. */
function roundToEven(x: number): number {
  return Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x);
}

/** JavaScript gives NaN for a power of 1 or -1 where C gives 1. */
function power(a: number, b: number): number {
  return a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : a ** b;
}

const ANY_DTYPE: Kernels = {
  equal: (a, b) => Number(a === b),
  notEqual: (a, b) => Number(a !== b),
  less: (a, b) => Number(a < b),
  lessEqual: (a, b) => Number(a <= b),
  select: (condition, a, b) => (condition ? a : b),
  neg: (x) => -x,
  abs: (x) => Math.abs(x),
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  max: (a, b) => Math.max(a, b),
  min: (a, b) => Math.min(a, b),
  // An integer divided by zero gives Infinity or NaN, which is stored as 0.
  div: (a, b) => a / b,
  rem: (a, b) => a % b,
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
};

const FLOAT: Kernels = {
  ...ANY_DTYPE,
  mul: (a, b) => a * b,
  pow: power,
  atan2: Math.atan2,
  floor: Math.floor,
  ceil: Math.ceil,
  round: roundToEven,
  sqrt: Math.sqrt,
  rsqrt: (x) => 1 / Math.sqrt(x),
  exp: Math.exp,
  expm1: Math.expm1,
  log: Math.log,
  log1p: Math.log1p,
  sin: Math.sin,
  cos: Math.cos,
  tanh: Math.tanh,
  logistic: (x) => 1 / (1 + Math.exp(-x)),
};

const KERNELS: Partial<Record<DType, Kernels>> = {
  float32: FLOAT,
  float64: FLOAT,
  int32: { ...ANY_DTYPE, mul: Math.imul, not: (x) => ~x },
  bool: { ...ANY_DTYPE, not: (x) => 1 - x },
};

const CASTS: Partial<Record<DType, Kernel>> = {
  float32: (x) => x,
  float64: (x) => x,
  int32: (x) => Math.min(Math.max(x, -(2 ** 31)), 2 ** 31 - 1),
  bool: (x) => Number(x !== 0),
};

/** Undefined for a node that the device declines. */
export function kernelFor({ primitive, operands, dtype }: Node): Kernel | undefined {
  const kernels = KERNELS[operands.at(-1)?.dtype ?? dtype];
  return primitive === 'cast' ? kernels && CASTS[dtype] : kernels?.[primitive];
}
