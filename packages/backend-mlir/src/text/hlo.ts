import type { Reduction } from '@haft/compiler/internal';
import type { DType, Shape, TensorType } from '@haft/core';
import { integerRange, isComplex, isInteger, realDType, sameShape } from '@haft/core/internal';
import { Block, type Value } from './block.js';
import { arrayText } from './syntax.js';

/** A number takes the dtype of the value beside it. */
export type Term = Value | number | bigint;

const COMBINERS: Readonly<Record<Reduction, string>> = { add: 'add', mul: 'multiply', max: 'maximum', min: 'minimum' };

export function upTo(count: number): number[] {
  return Array.from({ length: count }, (_, index) => index);
}

export function scalarOf(dtype: DType): TensorType {
  return { dtype, shape: [] };
}

/** The result of a reduction over nothing. */
export function identityOf(combine: Reduction, dtype: DType): number | bigint {
  if (combine === 'add' || combine === 'mul') return combine === 'add' ? 0 : 1;
  const ends = isInteger(dtype) ? integerRange(dtype) : dtype === 'bool' ? [0, 1] : [-Infinity, Infinity];
  return ends[combine === 'max' ? 0 : 1];
}

/** StableHLO's ops with their result types worked out. Elementwise ones broadcast scalars and axes of size 1. */
export class Hlo extends Block {
  unary(name: string, x: Value): Value {
    return this.op(name, [x], ['abs', 'real', 'imag'].includes(name) ? { ...x, dtype: realDType(x.dtype) } : x);
  }

  binary(name: string, a: Term, b: Term): Value {
    const operands = this.#align([a, b]);
    return this.op(name, operands, operands[0]);
  }

  add(a: Term, b: Term): Value {
    return this.binary('add', a, b);
  }

  sub(a: Term, b: Term): Value {
    return this.binary('subtract', a, b);
  }

  mul(a: Term, b: Term): Value {
    return this.binary('multiply', a, b);
  }

  div(a: Term, b: Term): Value {
    return this.binary('divide', a, b);
  }

  and(a: Term, b: Term): Value {
    return this.binary('and', a, b);
  }

  or(a: Term, b: Term): Value {
    return this.binary('or', a, b);
  }

  compare(a: Term, direction: 'EQ' | 'NE' | 'LT' | 'LE' | 'GT' | 'GE', b: Term): Value {
    const operands = this.#align([a, b]);
    const attributes = { comparison_direction: `#stablehlo<comparison_direction ${direction}>` };
    return this.op('compare', operands, { dtype: 'bool', shape: operands[0].shape }, attributes);
  }

  isNaN(x: Value): Value {
    return this.compare(x, 'NE', x);
  }

  select(condition: Value, a: Term, b: Term): Value {
    const operands = this.#align([a, b, condition]);
    return this.op('select', [operands[2], operands[0], operands[1]], operands[0]);
  }

  convert(x: Value, dtype: DType): Value {
    return x.dtype === dtype ? x : this.op('convert', [x], { dtype, shape: x.shape });
  }

  conj(x: Value): Value {
    if (!isComplex(x.dtype)) return x;
    return this.op('complex', [this.unary('real', x), this.unary('negate', this.unary('imag', x))], x);
  }

  iota(shape: Shape, axis: number, dtype: DType = 'int32'): Value {
    return this.op('iota', [], { dtype, shape }, { iota_dimension: `${axis} : i64` });
  }

  reshape(x: Value, shape: Shape): Value {
    return sameShape(x.shape, shape) ? x : this.op('reshape', [x], { dtype: x.dtype, shape });
  }

  /** `axes` says where each axis of `x` goes. */
  broadcast(x: Value, shape: Shape, axes = upTo(x.shape.length)): Value {
    if (sameShape(x.shape, shape)) return x;
    return this.op('broadcast_in_dim', [x], { dtype: x.dtype, shape }, { broadcast_dimensions: arrayText(axes) });
  }

  transpose(x: Value, order: readonly number[]): Value {
    if (order.every((axis, position) => axis === position)) return x;
    const shape = order.map((axis) => x.shape[axis]);
    return this.op('transpose', [x], { dtype: x.dtype, shape }, { permutation: arrayText(order) });
  }

  reverse(x: Value, axes: readonly number[]): Value {
    return axes.length === 0 ? x : this.op('reverse', [x], x, { dimensions: arrayText(axes) });
  }

  slice(x: Value, starts: readonly number[], shape: Shape, steps = starts.map(() => 1)): Value {
    if (sameShape(x.shape, shape)) return x;
    const limits = starts.map((start, axis) => start + (shape[axis] - 1) * steps[axis] + 1);
    const attributes = {
      start_indices: arrayText(starts),
      limit_indices: arrayText(limits),
      strides: arrayText(steps),
    };
    return this.op('slice', [x], { dtype: x.dtype, shape }, attributes);
  }

  /** The opposite of `slice`. What falls outside `shape` is cut off. */
  pad(x: Value, fill: Term, starts: readonly number[], shape: Shape, steps = starts.map(() => 1)): Value {
    const after = starts.map((start, axis) => shape[axis] - start - (x.shape[axis] - 1) * steps[axis] - 1);
    if (sameShape(x.shape, shape) && [...starts, ...after].every((count) => count === 0)) return x;
    const filler = typeof fill === 'object' ? fill : this.full(scalarOf(x.dtype), fill);
    const attributes = {
      edge_padding_low: arrayText(starts),
      edge_padding_high: arrayText(after),
      interior_padding: arrayText(steps.map((step) => step - 1)),
    };
    return this.op('pad', [x, filler], { dtype: x.dtype, shape }, attributes);
  }

  concat(parts: readonly Value[], axis: number): Value {
    const length = parts.reduce((total, part) => total + part.shape[axis], 0);
    const type = { dtype: parts[0].dtype, shape: parts[0].shape.with(axis, length) };
    return parts.length === 1 ? parts[0] : this.op('concatenate', parts, type, { dimension: `${axis} : i64` });
  }

  /** The region that combines two scalars. */
  combiner(combine: Reduction | 'replace', dtype: DType): string {
    return this.region([scalarOf(dtype), scalarOf(dtype)], (h, [a, b]) => [
      combine === 'replace' ? b : h.binary(COMBINERS[combine], a, b),
    ]);
  }

  /** The axis stays, with size 1. */
  reduce(combine: Reduction, x: Value, axis: number): Value {
    const operands = [x, this.full(scalarOf(x.dtype), identityOf(combine, x.dtype))];
    const type = { dtype: x.dtype, shape: x.shape.toSpliced(axis, 1) };
    const reduced = this.op(
      'reduce',
      operands,
      type,
      { dimensions: arrayText([axis]) },
      this.combiner(combine, x.dtype),
    );
    return this.reshape(reduced, x.shape.with(axis, 1));
  }

  loop(
    initial: readonly Value[],
    condition: (h: Hlo, state: Value[]) => Value,
    body: (h: Hlo, state: Value[]) => readonly Value[],
  ): Value[] {
    const regions = [this.region(initial, (h, state) => [condition(h, state)]), this.region(initial, body)];
    return this.ops('while', initial, initial, {}, regions);
  }

  /** Runs `body` for each int32 `index` from 0 up to `count`. */
  repeat(count: Term, initial: readonly Value[], body: (h: Hlo, index: Value, state: Value[]) => Value[]): Value[] {
    return this.loop(
      [this.full(scalarOf('int32'), 0), ...initial],
      (h, [index]) => h.compare(index, 'LT', count),
      (h, [index, ...state]) => [h.add(index, 1), ...body(h, index, state)],
    ).slice(1);
  }

  #align(terms: readonly Term[]): Value[] {
    const values = terms.filter((term) => typeof term === 'object');
    const rank = Math.max(...values.map((value) => value.shape.length));
    const sizeOn = (axis: number): number => values.find(({ shape }) => (shape[axis] ?? 1) !== 1)?.shape[axis] ?? 1;
    const type = { dtype: values[0].dtype, shape: upTo(rank).map(sizeOn) };
    return terms.map((term) => (typeof term === 'object' ? this.broadcast(term, type.shape) : this.full(type, term)));
  }
}
