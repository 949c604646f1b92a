// Reversing, rotating and mirroring along axes.

import type { Dims } from '@haft/core';
import { formatShape, numbersOf } from '@haft/core/internal';
import {
  allInts,
  attr,
  defineOp,
  invalidArgument,
  type Lowering,
  mergeDim,
  mergeDims,
  type Node,
  NUMBERS,
  normalizeAxes,
  normalizeAxis,
  range,
  requireMinRank,
  requireRank,
  sumOf,
} from '../define/index.js';
import { paddedShape, paddingAmounts } from './join.js';

export const ReverseV2 = defineOp('ReverseV2', {
  inputs: { tensor: 'T', axis: 'Tidx' },
  outputs: { output: 'T' },
  attrs: { Tidx: attr.index('int32'), T: attr.type() },
  shapes({ tensor, axis }) {
    requireRank(axis, 1);
    normalizeAxes(allInts(axis) ?? [], tensor.shape.length);
    return [tensor.shape];
  },
  keepsHalves: true,
  lower: (p, { tensor, axis }) => [p.reverse(tensor, normalizeAxes(p.ints(axis), tensor.shape.length))],
  gradient: (g, { inputs: { axis }, dy }) => ({ tensor: g.op('ReverseV2', [dy, axis]) }),
});

export const Reverse = defineOp('Reverse', {
  inputs: { tensor: 'T', dims: 'bool' },
  outputs: { output: 'T' },
  attrs: { T: attr.type() },
  shapes({ tensor, dims }) {
    mergeDims(dims.shape, [tensor.shape.length], 'dims needs a flag for each axis, but its shape and that');
    return [tensor.shape];
  },
  keepsHalves: true,
  lower(p, { tensor, dims }) {
    const axes = p.ints(dims).flatMap((flag, axis) => (flag ? [axis] : []));
    return [p.reverse(tensor, axes)];
  },
  gradient: (g, { inputs: { dims }, dy }) => ({ tensor: g.op('Reverse', [dy, dims]) }),
});

/** Reverses the start of each sequence, and leaves its padding where it is. */
export const ReverseSequence = defineOp('ReverseSequence', {
  inputs: { input: 'T', seq_lengths: 'Tlen' },
  outputs: { output: 'T' },
  attrs: { seq_dim: attr.count(0), batch_dim: attr.int(0, { min: 0 }), T: attr.type(), Tlen: attr.index('int64') },
  shapes({ input: { shape }, seq_lengths }, { seq_dim, batch_dim }) {
    if (seq_dim === batch_dim) throw invalidArgument(`seq_dim and batch_dim are both ${seq_dim}.`);
    normalizeAxis(seq_dim, shape.length, 'seq_dim');
    normalizeAxis(batch_dim, shape.length, 'batch_dim');
    requireRank(seq_lengths, 1);
    mergeDim(shape[batch_dim], seq_lengths.shape[0], 'the batch size and the length of seq_lengths');
    return [shape];
  },
  keepsHalves: true,
  lower(p, { input, seq_lengths }, { seq_dim, batch_dim }) {
    const [batch, size] = [input.shape[batch_dim], input.shape[seq_dim]];
    p.checkIndices(seq_lengths, size + 1, 'length');
    const lengths = p.reshape(p.cast(seq_lengths, 'int32'), [batch, 1]);
    const steps = p.iota([batch, size], 1);
    const sources = p.select(p.less(steps, lengths), p.sub(p.sub(lengths, 1), steps), steps);
    const axes = range(input.shape.length);
    const order = [batch_dim, ...axes.filter((axis) => axis !== batch_dim)];
    const reversed = p.gather(p.transpose(input, order), sources, order.indexOf(seq_dim), 1);
    const restoring = axes.map((axis) => order.indexOf(axis));
    return [p.transpose(reversed, restoring)];
  },
  gradient: (g, { inputs: { seq_lengths }, attrs: { seq_dim, batch_dim }, dy }) => ({
    input: g.op('ReverseSequence', [dy, seq_lengths], { seq_dim, batch_dim }),
  }),
});

/** A shift that varies from run to run, as in data augmentation, compiles once and runs as a gather. */
function rollAxis(p: Lowering, x: Node, axis: number, shift: Node): Node {
  const size = x.shape[axis];
  if (size === 0) return x;
  const start = p.binary('rem', p.sub(size, p.binary('rem', p.cast(shift, 'int64'), size)), size);
  const fixed = p.fixedValue(start);
  if (fixed === undefined) return p.gather(x, p.binary('rem', p.add(p.iota([size], 0, 'int64'), start), size), axis);
  const [cut] = numbersOf(fixed);
  return p.concat([p.sliceAxis(x, axis, cut, size - cut), p.sliceAxis(x, axis, 0, cut)], axis);
}

export const Roll = defineOp('Roll', {
  inputs: { input: 'T', shift: 'Tshift', axis: 'Taxis' },
  outputs: { output: 'T' },
  attrs: { T: attr.type(), Tshift: attr.index(), Taxis: attr.index() },
  shapes({ input, shift, axis }) {
    requireMinRank(input, 1);
    if (shift.shape.length > 1) requireRank(shift, 1);
    mergeDims(shift.shape, axis.shape, 'the shapes of shift and axis');
    for (const each of allInts(axis) ?? []) normalizeAxis(each, input.shape.length);
    return [input.shape];
  },
  keepsHalves: true,
  lower(p, { input, shift, axis }) {
    const axes = p.ints(axis).map((each) => normalizeAxis(each, input.shape.length));
    const shifts = p.reshape(shift, [axes.length]);
    return [axes.reduce((x, each, index) => rollAxis(p, x, each, p.sliceAxis(shifts, 0, index, 1)), input)];
  },
  gradient: (g, { inputs: { shift, axis }, dy }) => ({ input: g.op('Roll', [dy, g.neg(shift), axis]) }),
});

const mirrorInputs = { input: 'T', paddings: 'Tpaddings' } as const;
const mirrorAttrs = { T: attr.type(), Tpaddings: attr.index('int32'), mode: attr.oneOf(['REFLECT', 'SYMMETRIC']) };

/** How many elements at the edge the mirror image leaves out. */
const SKIPPED = { REFLECT: 1, SYMMETRIC: 0 } as const;

function checkMirrorFits(inner: Dims, amounts: Dims, mode: keyof typeof SKIPPED): void {
  const fits = inner.every((size, axis) => {
    const widest = Math.max(amounts[2 * axis] ?? 0, amounts[2 * axis + 1] ?? 0);
    return size === null || widest === 0 || widest <= size - SKIPPED[mode];
  });
  if (!fits) {
    throw invalidArgument(`the paddings ${formatShape(amounts)} are too wide for ${mode} of ${formatShape(inner)}.`);
  }
}

function mirrored(p: Lowering, x: Node, axis: number, start: number, size: number): Node {
  return p.reverse(p.sliceAxis(x, axis, start, size), [axis]);
}

export const MirrorPad = defineOp('MirrorPad', {
  inputs: mirrorInputs,
  outputs: { output: 'T' },
  attrs: mirrorAttrs,
  shapes({ input, paddings }, { mode }) {
    checkMirrorFits(input.shape, paddingAmounts(paddings, input.shape.length), mode);
    return [paddedShape(input, paddings)];
  },
  keepsHalves: true,
  lower(p, { input, paddings }, { mode }) {
    const [amounts, skipped] = [p.ints(paddings), SKIPPED[mode]];
    const padded = input.shape.reduce((x, size, axis) => {
      const [before, after] = amounts.slice(2 * axis);
      if (before + after === 0) return x;
      return p.concat(
        [mirrored(p, x, axis, skipped, before), x, mirrored(p, x, axis, size - skipped - after, after)],
        axis,
      );
    }, input);
    return [padded];
  },
  gradient: (g, { inputs: { paddings }, attrs: { mode }, dy }) => ({
    input: g.op('MirrorPadGrad', [dy, paddings], { mode }),
  }),
});

/** Folds each margin back onto the elements that it mirrors. */
export const MirrorPadGrad = defineOp('MirrorPadGrad', {
  inputs: mirrorInputs,
  outputs: { output: 'T' },
  attrs: { ...mirrorAttrs, T: attr.type(NUMBERS) },
  shapes({ input: { shape }, paddings }, { mode }) {
    const amounts = paddingAmounts(paddings, shape.length);
    const inner = shape.map((size, axis) => {
      const margins = sumOf(amounts.slice(2 * axis, 2 * axis + 2));
      return size === null || margins === null ? null : size - margins;
    });
    checkMirrorFits(inner, amounts, mode);
    return [inner];
  },
  lower(p, { input, paddings }, { mode }, [shape]) {
    const [amounts, skipped] = [p.ints(paddings), SKIPPED[mode]];
    const folded = shape.reduce((x, size, axis) => {
      const [before, after] = amounts.slice(2 * axis);
      const fold = (sum: Node, from: number, count: number, to: number): Node => {
        if (count === 0) return sum;
        const starts = shape.map((_, each) => (each === axis ? to : 0));
        return p.add(sum, p.pad(mirrored(p, x, axis, from, count), p.scalar(0, x.dtype), sum.shape, starts));
      };
      const withStart = fold(p.sliceAxis(x, axis, before, size), 0, before, skipped);
      return fold(withStart, before + size, after, size - skipped - after);
    }, input);
    return [folded];
  },
  gradient: (g, { inputs: { paddings }, attrs: { mode }, dy }) => ({
    input: g.op('MirrorPad', [dy, paddings], { mode }),
  }),
});
