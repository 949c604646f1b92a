// Rounding floats to the levels of a quantised type, for quantisation-aware training. Gradients pass straight through.

import type { Dims } from '@haft/core';
import {
  type AttrValues,
  attr,
  defineOp,
  invalidArgument,
  type Lowering,
  mergeDims,
  type Node,
  type OpDef,
  type Operand,
  range,
  requireMinRank,
} from '../define/index.js';

const levelAttrs = { num_bits: attr.int(8), narrow_range: attr.bool(false) };
const argsAttrs = { min: attr.float(-6), max: attr.float(6), ...levelAttrs };

type Levels = AttrValues<typeof levelAttrs>;

/** Evenly spaced levels, moved so that zero is one of them. */
interface Grid {
  readonly low: Node;
  readonly high: Node;
  readonly step: Node;
  readonly levelsPerUnit: Node;
  /** Both ends are zero, as a range that is still to be learnt starts out. */
  readonly isUnset: Node;
}

function roundHalfUp(p: Lowering, x: Node): Node {
  return p.unary('floor', p.add(x, 0.5));
}

function gridOf(p: Lowering, min: Node, max: Node, { num_bits, narrow_range }: Levels): Grid {
  const [first, last] = [narrow_range ? 1 : 0, 2 ** num_bits - 1];
  const step = p.div(p.sub(max, min), last - first);
  const zeroLevel = roundHalfUp(p, p.min(p.max(p.sub(first, p.div(min, step)), first), last));
  return {
    low: p.mul(p.sub(first, zeroLevel), step),
    high: p.mul(p.sub(last, zeroLevel), step),
    step,
    levelsPerUnit: p.div(last - first, p.sub(max, min)),
    isUnset: p.and(p.equal(min, 0), p.equal(max, 0)),
  };
}

function fixedGrid(p: Lowering, attrs: AttrValues<typeof argsAttrs>): Grid {
  return gridOf(p, p.scalar(attrs.min, 'float32'), p.scalar(attrs.max, 'float32'), attrs);
}

function quantize(p: Lowering, x: Node, { low, high, step, levelsPerUnit, isUnset }: Grid): Node {
  const level = p.mul(p.sub(p.max(p.min(x, high), low), low), levelsPerUnit);
  const zeroLevel = roundHalfUp(p, p.mul(p.neg(low), levelsPerUnit));
  return p.select(isUnset, 0, p.mul(roundHalfUp(p, p.sub(level, zeroLevel)), step));
}

function passInside(p: Lowering, gradients: Node, x: Node, { low, high, isUnset }: Grid): Node {
  return p.select(p.or(isUnset, p.and(p.greaterEqual(x, low), p.lessEqual(x, high))), gradients, 0);
}

function checkLevels({ num_bits }: Levels): void {
  if (num_bits < 2 || num_bits > 16) throw invalidArgument(`num_bits must be from 2 to 16, but is ${num_bits}.`);
}

function checkArgs(attrs: AttrValues<typeof argsAttrs>): void {
  checkLevels(attrs);
  if (!(attrs.min < attrs.max)) throw invalidArgument(`min, ${attrs.min}, must be below max, ${attrs.max}.`);
}

export const FakeQuantWithMinMaxArgs = defineOp('FakeQuantWithMinMaxArgs', {
  inputs: { inputs: 'float32' },
  outputs: { outputs: 'float32' },
  attrs: argsAttrs,
  shapes({ inputs }, attrs) {
    checkArgs(attrs);
    return [inputs.shape];
  },
  lower: (p, { inputs }, attrs) => [quantize(p, inputs, fixedGrid(p, attrs))],
  gradient: (g, { inputs: { inputs }, attrs, dy }) => ({
    inputs: g.op('FakeQuantWithMinMaxArgsGradient', [dy, inputs], attrs),
  }),
});

export const FakeQuantWithMinMaxArgsGradient = defineOp('FakeQuantWithMinMaxArgsGradient', {
  inputs: { gradients: 'float32', inputs: 'float32' },
  outputs: { backprops: 'float32' },
  attrs: argsAttrs,
  shapes({ gradients, inputs }, attrs) {
    checkArgs(attrs);
    return [mergeDims(gradients.shape, inputs.shape)];
  },
  lower: (p, { gradients, inputs }, attrs) => [passInside(p, gradients, inputs, fixedGrid(p, attrs))],
});

const varsInputs = { inputs: 'float32', min: 'float32', max: 'float32' } as const;

/** The ends of the range are scalars, or have an element for each channel. */
function endsShape(operands: Record<keyof typeof varsInputs, Operand>, levels: Levels, isPerChannel: boolean): Dims {
  const { inputs, min, max } = operands;
  checkLevels(levels);
  if (isPerChannel) requireMinRank(inputs, 1);
  const expected = isPerChannel ? inputs.shape.slice(-1) : [];
  for (const end of [min, max]) mergeDims(end.shape, expected, `the shape of ${end.name} and the one expected`);
  return expected;
}

function withVars(name: string, isPerChannel: boolean): OpDef {
  return defineOp(name, {
    inputs: varsInputs,
    outputs: { outputs: 'float32' },
    attrs: levelAttrs,
    shapes(operands, levels) {
      endsShape(operands, levels, isPerChannel);
      return [operands.inputs.shape];
    },
    lower: (p, { inputs, min, max }, levels) => [quantize(p, inputs, gridOf(p, min, max, levels))],
    gradient(g, { inputs: given, attrs, dy }) {
      const [inputs, min, max] = g.ops(`${name}Gradient`, [dy, given.inputs, given.min, given.max], attrs);
      return { inputs, min, max };
    },
  });
}

/** What is clipped sends its gradient to that end of the range. */
function varsGradient(name: string, isPerChannel: boolean): OpDef {
  return defineOp(name, {
    inputs: { gradients: 'float32', ...varsInputs },
    outputs: { backprops_wrt_input: 'float32', backprop_wrt_min: 'float32', backprop_wrt_max: 'float32' },
    attrs: levelAttrs,
    shapes(operands, levels) {
      const ends = endsShape(operands, levels, isPerChannel);
      return [mergeDims(operands.gradients.shape, operands.inputs.shape), ends, ends];
    },
    lower(p, { gradients, inputs, min, max }, levels) {
      const grid = gridOf(p, min, max, levels);
      const axes = range(inputs.shape.length - min.shape.length);
      const total = (isClipped: Node): Node =>
        p.select(grid.isUnset, 0, p.sum(p.select(isClipped, gradients, 0), axes));
      return [
        passInside(p, gradients, inputs, grid),
        total(p.less(inputs, grid.low)),
        total(p.greater(inputs, grid.high)),
      ];
    },
  });
}

export const FakeQuantWithMinMaxVars = withVars('FakeQuantWithMinMaxVars', false);
export const FakeQuantWithMinMaxVarsGradient = varsGradient('FakeQuantWithMinMaxVarsGradient', false);
export const FakeQuantWithMinMaxVarsPerChannel = withVars('FakeQuantWithMinMaxVarsPerChannel', true);
export const FakeQuantWithMinMaxVarsPerChannelGradient = varsGradient(
  'FakeQuantWithMinMaxVarsPerChannelGradient',
  true,
);
