import {
  BINARY,
  type BinaryPrimitive,
  COMPARISON,
  type ComparisonPrimitive,
  type ElementwisePrimitive,
  UNARY,
  type UnaryPrimitive,
} from '@haft/compiler/internal';
import type { DType, Shape } from '@haft/core';
import { isComplex, isFloat } from '@haft/core/internal';
import type { Accuracy } from '../compare.js';
import { anyBits, CASTABLE, edgesOf, FLOATS, INTEGERS, listed, NUMBERS, REALS, STORABLE, wild } from '../values.js';
import { type Case, type Cases, caseOf, family, operand, pairs } from './case.js';

type Arithmetic = UnaryPrimitive | BinaryPrimitive | ComparisonPrimitive;

/** A scalar, nothing, a ragged end after a whole vector, and more than a block. */
const SHAPES: readonly Shape[] = [[], [3, 0], [17], [3, 7, 49]];
const LOGICAL: readonly DType[] = ['bool', ...INTEGERS];

/** Those that are not listed take floats. */
const DTYPES_OF: Partial<Record<Arithmetic, readonly DType[]>> = {
  neg: NUMBERS,
  abs: NUMBERS,
  not: LOGICAL,
  add: NUMBERS,
  sub: NUMBERS,
  mul: NUMBERS,
  div: NUMBERS,
  rem: NUMBERS,
  pow: NUMBERS,
  max: NUMBERS,
  min: NUMBERS,
  and: LOGICAL,
  or: LOGICAL,
  xor: LOGICAL,
  shiftLeft: INTEGERS,
  shiftRight: INTEGERS,
  equal: REALS,
  notEqual: REALS,
  less: REALS,
  lessEqual: REALS,
};

const EXACT: readonly Arithmetic[] = ['floor', 'ceil', 'round', 'neg', 'abs', 'add', 'sub', 'mul', 'rem'];
/** They cross zero away from the origin, where no implementation keeps its relative accuracy. */
const CANCELLING: readonly Arithmetic[] = ['sin', 'cos', 'lgamma'];

function accuracyOf(primitive: Arithmetic): Accuracy {
  if (EXACT.includes(primitive)) return 'exact';
  return CANCELLING.includes(primitive) ? 'mixed' : 'relative';
}

function* unaryCases(primitive: UnaryPrimitive): Iterable<Case> {
  for (const dtype of DTYPES_OF[primitive] ?? FLOATS) {
    const edges = edgesOf(dtype);
    const operands = [
      operand(dtype, [edges.length], listed(edges)),
      ...SHAPES.map((shape) => operand(dtype, shape, wild)),
    ];
    for (const x of operands) yield caseOf(primitive, {}, [x], x, accuracyOf(primitive));
  }
}

function* binaryCases(primitive: BinaryPrimitive | ComparisonPrimitive, result?: DType): Iterable<Case> {
  for (const dtype of DTYPES_OF[primitive] ?? FLOATS) {
    const edges = pairs(edgesOf(dtype), edgesOf(dtype));
    const sides = [0, 1].map((side) => operand(dtype, [edges.length], listed(edges.map((pair) => pair[side]))));
    for (const [a, b = a] of [sides, ...SHAPES.map((shape) => [operand(dtype, shape, wild)])]) {
      yield caseOf(primitive, {}, [a, b], { dtype: result ?? dtype, shape: a.shape }, accuracyOf(primitive));
    }
  }
}

/** Ties and limits of the narrower types. */
const CAST_EDGES = [
  127.9,
  128,
  -128.9,
  -129,
  255.5,
  256,
  2049,
  2051,
  65504,
  65520,
  1.00390625,
  1.01171875,
  2 ** 24 + 1,
];
const WIDE_EDGES = [2 ** 31, -(2 ** 31), 2 ** 32, 2 ** 63, -(2 ** 63), 2 ** 64];

function* castCases(): Iterable<Case> {
  for (const [from, to] of pairs(CASTABLE, CASTABLE)) {
    if (from === to) continue;
    const edges = isFloat(from) ? [...edgesOf(from), ...CAST_EDGES, ...WIDE_EDGES] : edgesOf(from);
    for (const x of [
      operand(from, [edges.length], listed(edges)),
      operand(from, [3, 23], wild),
      operand(from, [0], wild),
    ]) {
      yield caseOf('cast', {}, [x], { dtype: to, shape: x.shape }, 'exact');
    }
  }
}

function* selectCases(): Iterable<Case> {
  for (const [dtype, shape] of pairs(STORABLE, SHAPES)) {
    if (isComplex(dtype)) continue;
    const branch = operand(dtype, shape, isFloat(dtype) ? wild : anyBits);
    yield caseOf('select', {}, [operand('bool', shape, anyBits), branch, branch], branch, 'exact');
  }
}

export const ELEMENTWISE_CASES: Cases<ElementwisePrimitive> = {
  ...family(UNARY, unaryCases),
  ...family(BINARY, binaryCases),
  ...family(COMPARISON, (primitive) => binaryCases(primitive, 'bool')),
  cast: castCases,
  select: selectCases,
};
