import type { Reduction } from '@haft/compiler/internal';
import type { Shape } from '@haft/core';
import { isFloat } from '@haft/core/internal';
import type { Attributes, Value } from '../text/block.js';
import { type Hlo, identityOf, scalarOf } from '../text/hlo.js';
import { arrayText } from '../text/syntax.js';
import type { Translations } from './translation.js';

/** Whether `a` is strictly the more extreme. NaN beats any number. */
function beats(h: Hlo, combine: 'max' | 'min', a: Value, b: Value): Value {
  const byValue = h.compare(a, combine === 'max' ? 'GT' : 'LT', b);
  return isFloat(a.dtype) ? h.or(byValue, h.and(h.isNaN(a), h.compare(b, 'EQ', b))) : byValue;
}

/**
 * Reduces values and their positions together, with `reduce` or `reduce_window`, and gives the position of each first
 * extreme. Where there is none, that is the largest integer.
 */
export function firstExtreme(
  h: Hlo,
  combine: 'max' | 'min',
  [x, positions]: readonly Value[],
  { op, attributes, shape }: { op: string; attributes: Attributes; shape: Shape },
): Value {
  const pair = [scalarOf(x.dtype), scalarOf(positions.dtype)];
  const initial = [h.full(pair[0], identityOf(combine, x.dtype)), h.full(pair[1], identityOf('min', positions.dtype))];
  const region = h.region([...pair, ...pair], (g, [a, i, b, j]) => {
    const isEarlierTie = g.and(g.unary('not', beats(g, combine, b, a)), g.compare(i, 'LT', j));
    const keepsFirst = g.or(beats(g, combine, a, b), isEarlierTie);
    return [g.select(keepsFirst, a, b), g.select(keepsFirst, i, j)];
  });
  const types = pair.map(({ dtype }) => ({ dtype, shape }));
  return h.ops(op, [x, positions, ...initial], types, attributes, [region])[1];
}

/** The axis stays, with size 1. */
export function argReduce(h: Hlo, combine: 'max' | 'min', x: Value, axis: number, dtype: 'int32' | 'int64'): Value {
  const how = { op: 'reduce', attributes: { dimensions: arrayText([axis]) }, shape: x.shape.toSpliced(axis, 1) };
  return h.reshape(firstExtreme(h, combine, [x, h.iota(x.shape, axis, dtype)], how), x.shape.with(axis, 1));
}

export function windowAttributes(window: readonly number[], strides = window.map(() => 1)): Attributes {
  return { window_dimensions: arrayText(window), window_strides: arrayText(strides) };
}

export function reduceWindow(h: Hlo, combine: Reduction, x: Value, shape: Shape, attributes: Attributes): Value {
  const initial = h.full(scalarOf(x.dtype), identityOf(combine, x.dtype));
  return h.op('reduce_window', [x, initial], { dtype: x.dtype, shape }, attributes, h.combiner(combine, x.dtype));
}

export function paddingText(pairs: readonly (readonly number[])[]): string {
  return `dense<[${pairs.map((pair) => `[${pair.join(', ')}]`).join(', ')}]> : tensor<${pairs.length}x2xi64>`;
}

/** Sorts each of `others` as `keys` sorts, along the last axis. */
export function sortBy(h: Hlo, keys: Value, others: readonly Value[], descending: boolean): Value[] {
  const operands = [keys, ...others];
  const pairs = operands.flatMap(({ dtype }) => [scalarOf(dtype), scalarOf(dtype)]);
  const precedes = h.region(pairs, (g, [a, b]) => [descending ? beats(g, 'max', a, b) : beats(g, 'max', b, a)]);
  const attributes = { dimension: `${keys.shape.length - 1} : i64`, is_stable: 'true' };
  return h.ops('sort', operands, operands, attributes, [precedes]).slice(1);
}

export const REDUCTIONS: Translations<'reduce' | 'argReduce' | 'scan' | 'argSort'> = {
  reduce: (h, [x], { params, shape }) => h.reshape(h.reduce(params.combine, x, 1), shape),
  argReduce: (h, [x], { params, shape }) => h.reshape(argReduce(h, params.combine, x, 1, 'int64'), shape),
  argSort: (h, [x], { params }) => sortBy(h, x, [h.iota(x.shape, 1)], params.descending)[0],

  // XLA knows a window as long as its axis for a running total, and computes it as one.
  scan(h, [x], { params: { combine, exclusive, reverse }, shape }) {
    const shifted = exclusive ? h.pad(x, identityOf(combine, x.dtype), [0, reverse ? -1 : 1, 0], shape) : x;
    const n = shape[1];
    const padding = paddingText([[0, 0], reverse ? [0, n - 1] : [n - 1, 0], [0, 0]]);
    return reduceWindow(h, combine, shifted, shape, { ...windowAttributes([1, n, 1]), padding });
  },
};
