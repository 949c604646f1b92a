// Selection, clipping, n-ary addition and conversion.

import type { DType } from '@haft/core';
import { isComplex, isDifferentiable, isFloat, realDType } from '@haft/core/internal';
import {
  attr,
  broadcastDims,
  defineOp,
  INDICES,
  type Lowering,
  list,
  mergeDims,
  type Node,
  NUMBERS,
  type OpDef,
  REALS,
} from '../define/index.js';
import { sumVariants } from '../lists/variant-group.js';

export const SelectV2 = defineOp('SelectV2', {
  inputs: { condition: 'bool', t: 'T', e: 'T' },
  outputs: { output: 'T' },
  attrs: { T: attr.type() },
  shapes: ({ condition, t, e }) => [broadcastDims(condition.shape, broadcastDims(t.shape, e.shape))],
  keepsHalves: true,
  lower: (p, { condition, t, e }) => [p.select(condition, t, e)],
  gradient: (g, { inputs: { condition, t, e }, dy }) => ({
    t: () => g.sumTo(g.select(condition, dy, 0), t),
    e: () => g.sumTo(g.select(condition, 0, dy), e),
  }),
});

/** The branches have one shape. The condition has it too, or is a scalar, or is a vector that picks whole rows. */
export const Select = defineOp('Select', {
  inputs: { condition: 'bool', t: 'T', e: 'T' },
  outputs: { output: 'T' },
  attrs: { T: attr.type() },
  shapes({ condition, t, e }) {
    const shape = mergeDims(t.shape, e.shape, 'the shapes of t and e');
    const rank = condition.shape.length;
    mergeDims(condition.shape, rank <= 1 ? shape.slice(0, rank) : shape, 'the sizes of the condition and the branches');
    return [shape];
  },
  keepsHalves: true,
  lower(p, { condition, t, e }) {
    const aligned = t.shape.map((_, axis) => condition.shape[axis] ?? 1);
    return [p.select(p.reshape(condition, aligned), t, e)];
  },
  gradient: (g, { inputs: { condition }, dy }) => ({
    t: () => g.op('Select', [condition, dy, g.zerosLike(dy)]),
    e: () => g.op('Select', [condition, g.zerosLike(dy), dy]),
  }),
});

/** Each bound is a scalar, or has the shape of `t`. */
export const ClipByValue = defineOp('ClipByValue', {
  inputs: { t: 'T', clip_value_min: 'T', clip_value_max: 'T' },
  outputs: { output: 'T' },
  attrs: { T: attr.type(REALS) },
  shapes({ t, clip_value_min, clip_value_max }) {
    for (const { name, shape } of [clip_value_min, clip_value_max]) {
      if (shape.length > 0) mergeDims(t.shape, shape, `${name} is no scalar, and its shape and that of t`);
    }
    return [t.shape];
  },
  lower: (p, { t, clip_value_min, clip_value_max }) => [p.max(p.min(t, clip_value_max), clip_value_min)],
  gradient(g, { inputs: { t, clip_value_min, clip_value_max }, dy }) {
    const isBelow = g.op('Less', [t, clip_value_min]);
    const isAbove = g.op('Greater', [t, clip_value_max]);
    return {
      t: () => g.select(g.op('LogicalOr', [isBelow, isAbove]), 0, dy),
      clip_value_min: () => g.sumTo(g.select(isBelow, dy, 0), clip_value_min),
      clip_value_max: () => g.sumTo(g.select(isAbove, dy, 0), clip_value_max),
    };
  },
});

export const AddN = defineOp('AddN', {
  inputs: { inputs: list('T') },
  outputs: { sum: 'T' },
  attrs: { N: attr.count(), T: attr.type([...NUMBERS, 'variant']) },
  shapes: ({ inputs }) => [
    { shape: inputs.map((input) => input.shape).reduce((a, b) => mergeDims(a, b)), content: inputs[0].content },
  ],
  run: (host, { inputs }) => [sumVariants(host, inputs)],
  lower: (p, { inputs }) => [inputs.reduce((sum, term) => p.add(sum, term))],
  gradient: (_, { inputs: { inputs }, dy }) => ({ inputs: inputs.map(() => dy) }),
});

export const AccumulateNV2: OpDef = {
  ...AddN,
  name: 'AccumulateNV2',
  attrs: { N: attr.count(), T: attr.type(NUMBERS), shape: attr.shape() },
};

const CASTABLE: readonly DType[] = [...NUMBERS, 'bool'];
const FRACTION_BITS: Readonly<Partial<Record<DType, number>>> = { bfloat16: 7, float16: 10, float32: 23, float64: 52 };

/** Clears the fraction bits that `target` lacks, so that the cast that follows has nothing to round. */
function truncateFor(p: Lowering, x: Node, target: DType): Node {
  if (isComplex(x.dtype)) return p.complex(truncateFor(p, p.real(x), target), truncateFor(p, p.imag(x), target));
  const dropped = (FRACTION_BITS[x.dtype] ?? 0) - (FRACTION_BITS[realDType(target)] ?? Infinity);
  if (dropped <= 0) return x;
  const bits = p.bitcast(x, x.dtype === 'float64' ? 'int64' : 'int32');
  return p.select(p.isNan(x), x, p.bitcast(p.and(bits, -(2 ** dropped)), x.dtype));
}

export const Cast = defineOp('Cast', {
  inputs: { x: 'SrcT' },
  outputs: { y: 'DstT' },
  attrs: { SrcT: attr.type(CASTABLE), DstT: attr.type(CASTABLE), Truncate: attr.bool(false) },
  shapes: ({ x }) => [x.shape],
  integers({ x }, { SrcT, DstT }) {
    const ints = INDICES.includes(SrcT) && INDICES.includes(DstT) ? x.ints() : undefined;
    return ints?.map((value) => (value !== null && Math.abs(value) < 2 ** 31 ? value : null));
  },
  keepsHalves: true,
  lower(p, { x }, { DstT, Truncate }) {
    return [p.cast(Truncate && isFloat(realDType(x.dtype)) ? truncateFor(p, p.widen(x), DstT) : x, DstT)];
  },
  gradient: (g, { attrs: { SrcT }, dy }) => ({ x: isDifferentiable(SrcT) ? g.cast(dy, SrcT) : null }),
  gradientIgnoresInputs: true,
});
