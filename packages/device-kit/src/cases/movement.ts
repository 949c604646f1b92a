import type { Layout } from '@haft/compiler/internal';
import type { DType, Shape } from '@haft/core';
import { dtypeSize } from '@haft/core/internal';
import { anyBits, choose, each, NUMBERS, REALS, STORABLE, seeded, spiked } from '../values.js';
import { type Case, type Cases, caseOf, type Operand, operand, pairs } from './case.js';

/** A walk of shape `part` through a tensor of shape `whole`. */
interface Walk extends Layout {
  readonly whole: Shape;
  readonly part: Shape;
}

/** These reach no element twice, so they serve for writing too. */
const DISTINCT_WALKS: readonly Walk[] = [
  { whole: [35, 18], part: [18, 35], offset: 0, strides: [1, 18] },
  { whole: [2, 3, 4], part: [4, 2, 3], offset: 0, strides: [1, 12, 4] },
  { whole: [6, 7], part: [2, 3], offset: 8, strides: [14, 2] },
  { whole: [4, 5], part: [4, 5], offset: 19, strides: [-5, -1] },
  { whole: [2, 2, 2, 2, 2, 3], part: [2, 2, 2, 2, 2, 2], offset: 1, strides: [3, 6, 12, 24, 48, 1] },
  { whole: [5], part: [], offset: 3, strides: [] },
  { whole: [5], part: [0], offset: 0, strides: [1] },
];

const BROADCASTS: readonly Walk[] = [
  { whole: [], part: [3, 11], offset: 0, strides: [0, 0] },
  { whole: [2, 19], part: [2, 3, 19], offset: 0, strides: [19, 0, 1] },
];

const INDEX_TYPES: readonly DType[] = ['int32', 'int64'];

/** With repeats, and some out of range on either side. */
function indices(dtype: DType, shape: Shape, size: number): Operand {
  const strays = [-1, size, 2 ** 31 - 1, dtype === 'int64' ? 2 ** 32 : -(2 ** 31)];
  const draw = each((random) => (random() < 0.25 ? choose(random, strays) : Math.floor(random() * size)));
  return operand(dtype, shape, draw);
}

function bits(dtype: DType, shape: Shape): Operand {
  return operand(dtype, shape, anyBits);
}

/** `[batch, outer, n, inner, m]`. */
const LOOKUPS = [
  [1, 1, 9, 1, 20],
  [2, 3, 5, 7, 6],
  [1, 2, 0, 3, 2],
  [1, 1, 4, 2, 0],
];

function* scatterCases(): Iterable<Case> {
  const dtypes = { replace: STORABLE, add: NUMBERS, mul: NUMBERS, max: REALS, min: REALS };
  for (const combine of ['replace', 'add', 'mul', 'max', 'min'] as const) {
    const draw = combine === 'replace' ? anyBits : spiked;
    for (const [dtype, indexType] of pairs(dtypes[combine], INDEX_TYPES)) {
      for (const [batch, , n, inner, m] of LOOKUPS) {
        const base = operand(dtype, [batch, n, inner], draw);
        const operands = [base, indices(indexType, [batch, m], n), operand(dtype, [batch, m, inner], draw)];
        yield caseOf('scatter', { combine }, operands, base, combine === 'replace' ? 'bits' : 'relative');
      }
    }
  }
}

export const MOVEMENT_CASES: Cases<'constant' | 'iota' | 'reshape' | 'view' | 'pad' | 'concat' | 'gather' | 'scatter'> =
  {
    *constant() {
      for (const [dtype, shape] of pairs<DType, Shape>(STORABLE, [[], [0], [3, 5]])) {
        const tensor = anyBits({ dtype, shape }, seeded(1));
        yield caseOf('constant', { tensor }, [], tensor);
      }
    },
    iota: () => pairs(INDEX_TYPES, [0, 1, 1030]).map(([dtype, n]) => caseOf('iota', {}, [], { dtype, shape: [n] })),
    *reshape() {
      for (const dtype of STORABLE) {
        yield caseOf('reshape', {}, [bits(dtype, [2, 6])], { dtype, shape: [3, 1, 4] });
        yield caseOf('reshape', {}, [bits(dtype, [0, 6])], { dtype, shape: [0] });
        yield caseOf('reshape', {}, [bits(dtype, [3])], { dtype: 'uint8', shape: [3, dtypeSize(dtype)] });
      }
      yield caseOf('reshape', {}, [bits('float32', [3, 2])], { dtype: 'complex64', shape: [3] });
    },
    *view() {
      for (const [dtype, { whole, part, ...layout }] of pairs(STORABLE, [...DISTINCT_WALKS, ...BROADCASTS])) {
        yield caseOf('view', layout, [bits(dtype, whole)], { dtype, shape: part });
      }
    },
    *pad() {
      for (const [dtype, { whole, part, ...layout }] of pairs(STORABLE, DISTINCT_WALKS)) {
        yield caseOf('pad', layout, [bits(dtype, part), bits(dtype, [])], { dtype, shape: whole });
      }
    },
    *concat() {
      const layouts = [
        [1, 40, 3],
        [5, 2, 0, 1, 19],
        [0, 2, 2],
        [2, ...new Array<number>(40).fill(1)],
      ];
      for (const [dtype, [rows, ...widths]] of pairs(STORABLE, layouts)) {
        const operands = widths.map((width) => bits(dtype, [rows, width]));
        yield caseOf('concat', {}, operands, { dtype, shape: [rows, widths.reduce((a, b) => a + b)] });
      }
    },
    *gather() {
      for (const [dtype, indexType] of pairs(STORABLE, INDEX_TYPES)) {
        for (const [batch, outer, n, inner, m] of LOOKUPS) {
          const operands = [bits(dtype, [batch, outer, n, inner]), indices(indexType, [batch, m], n)];
          yield caseOf('gather', {}, operands, { dtype, shape: [batch, outer, m, inner] });
        }
      }
    },
    scatter: scatterCases,
  };
