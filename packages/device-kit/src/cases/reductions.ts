import type { Reduction } from '@haft/compiler/internal';
import type { DType, Shape } from '@haft/core';
import { isFloat } from '@haft/core/internal';
import { choose, type Draw, dense, each, REALS, small, spiked, wild } from '../values.js';
import { type Cases, caseOf, type Operand, operand, pairs } from './case.js';

/** `[outer, n, inner]`: short and long rows, columns, and one element. */
const SHAPES: readonly Shape[] = [
  [5, 7, 1],
  [2, 1030, 1],
  [2, 9, 19],
  [3, 1, 2],
];
const EMPTY: readonly Shape[] = [
  [2, 0, 3],
  [0, 4, 1],
];
const EXTREMES = ['max', 'min'] as const;
const BOOLEANS = [false, true];

const signs: Draw = each((random) => choose(random, [1, -1]));

/** Values whose total does not depend on the order in which they are taken, or hardly. */
function operandsFor(combine: Reduction, dtype: DType): Operand[] {
  const shapes = [...SHAPES, ...EMPTY];
  if (combine === 'max' || combine === 'min' || !isFloat(dtype)) {
    return pairs(shapes, [spiked, wild]).map(([shape, draw]) => operand(dtype, shape, draw));
  }
  const drawsFor = ([, n]: Shape): Draw[] => (n > 100 ? [combine === 'mul' ? signs : small] : [spiked, dense]);
  return shapes.flatMap((shape) => drawsFor(shape).map((draw) => operand(dtype, shape, draw)));
}

/** Bool has only "any" and "all". */
function combinations(): (readonly [Reduction, DType])[] {
  const all = pairs<Reduction, DType>(['add', 'mul', ...EXTREMES], REALS);
  return all.filter(([combine, dtype]) => dtype !== 'bool' || combine === 'max' || combine === 'min');
}

export const REDUCTION_CASES: Cases<'reduce' | 'argReduce' | 'scan' | 'argSort'> = {
  *reduce() {
    for (const [combine, dtype] of combinations()) {
      for (const x of operandsFor(combine, dtype)) {
        yield caseOf('reduce', { combine }, [x], { dtype, shape: [x.shape[0], x.shape[2]] }, 'mixed');
      }
    }
  },
  *argReduce() {
    for (const [combine, dtype] of pairs(EXTREMES, REALS)) {
      for (const x of operandsFor(combine, dtype).filter(({ shape }) => shape[1] > 0)) {
        yield caseOf('argReduce', { combine }, [x], { dtype: 'int64', shape: [x.shape[0], x.shape[2]] });
      }
    }
  },
  *scan() {
    for (const [[combine, dtype], [exclusive, reverse]] of pairs(combinations(), pairs(BOOLEANS, BOOLEANS))) {
      // One way along the long rows is enough.
      const operands = operandsFor(combine, dtype).filter(({ shape }) => shape[1] < 100 || exclusive !== reverse);
      for (const x of operands) yield caseOf('scan', { combine, exclusive, reverse }, [x], x, 'mixed');
    }
  },
  *argSort() {
    for (const [descending, dtype] of pairs(BOOLEANS, REALS)) {
      for (const { shape, draw } of operandsFor('max', dtype)) {
        const x = operand(dtype, shape.slice(0, 2), draw);
        yield caseOf('argSort', { descending }, [x], { dtype: 'int32', shape: x.shape });
      }
    }
  },
};
