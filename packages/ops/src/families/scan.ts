// Running totals along an axis.

import type { Dims } from '@haft/core';
import {
  attr,
  type Backward,
  defineOp,
  FLOATS,
  type Handle,
  type Lowering,
  type Node,
  NUMBERS,
  normalizeAxis,
  type OpBuilder,
  type OpDef,
  type Operand,
  singleInt,
} from '../define/index.js';

const inputs = { x: 'T', axis: 'Tidx' } as const;
const attrs = {
  exclusive: attr.bool(false),
  reverse: attr.bool(false),
  T: attr.type(NUMBERS),
  Tidx: attr.index('int32'),
};

type ScanBackward = Backward<typeof inputs, typeof attrs>;

function shapes({ x, axis }: Record<keyof typeof inputs, Operand>): Dims[] {
  normalizeAxis(singleInt(axis) ?? 0, x.shape.length);
  return [x.shape];
}

function scan(name: string, combine: 'add' | 'mul', gradient: (g: OpBuilder, backward: ScanBackward) => Handle): OpDef {
  return defineOp(name, {
    inputs,
    outputs: { out: 'T' },
    attrs,
    shapes,
    lower: (p, { x, axis }, { exclusive, reverse }) => [
      p.scan(x, normalizeAxis(p.int(axis), x.shape.length), { combine, exclusive, reverse }),
    ],
    gradient: (g, backward) => ({ x: gradient(g, backward) }),
  });
}

/** For each input element, the sum of `values` over the outputs that include it. */
function sumOverUsers(
  g: OpBuilder,
  values: Handle,
  { inputs: { axis }, attrs: { exclusive, reverse } }: ScanBackward,
): Handle {
  return g.op('Cumsum', [values, axis], { exclusive, reverse: !reverse });
}

export const Cumsum = scan('Cumsum', 'add', (g, backward) => sumOverUsers(g, backward.dy, backward));

export const Cumprod = scan('Cumprod', 'mul', (g, backward) => {
  const {
    inputs: { x, axis },
    attrs: { exclusive, reverse },
    y,
    dy,
  } = backward;
  const ordinary = g.op('DivNoNan', [sumOverUsers(g, g.mul(dy, g.conj(y)), backward), g.conj(x)]);
  // Dividing by x loses the gradient of a row's first zero, which is that of the row with a one in its place.
  const isZero = g.binary('Equal', x, 0);
  const zerosSoFar = g.op('Cumsum', [g.cast(isZero, 'int32'), axis], { reverse });
  const isFirstZero = g.op('LogicalAnd', [isZero, g.binary('Equal', zerosSoFar, 1)]);
  const without = g.op('Cumprod', [g.select(isFirstZero, 1, x), axis], { exclusive, reverse });
  return g.select(isFirstZero, sumOverUsers(g, g.mul(dy, g.conj(without)), backward), ordinary);
});

function logAddExp(p: Lowering, a: Node, b: Node): Node {
  const larger = p.max(a, b);
  const gap = p.select(p.equal(a, b), 0, p.sub(p.min(a, b), larger)); // Equal infinities have no difference.
  return p.add(larger, p.unary('log1p', p.exp(gap)));
}

export const CumulativeLogsumexp = defineOp('CumulativeLogsumexp', {
  inputs,
  outputs: { out: 'T' },
  attrs: { ...attrs, T: attr.type(FLOATS) },
  shapes,
  // One shared maximum would underflow the early totals, so each of log n rounds adds those twice as far back.
  lower(p, { x, axis: given }, { exclusive, reverse }) {
    const axis = normalizeAxis(p.int(given), x.shape.length);
    const size = x.shape[axis];
    const shifted = (totals: Node, distance: number): Node => {
      const starts = x.shape.map((_, each) => (each === axis && !reverse ? distance : 0));
      const kept = p.sliceAxis(totals, axis, reverse ? distance : 0, size - distance);
      return p.pad(kept, p.scalar(-Infinity, x.dtype), x.shape, starts);
    };
    let totals = exclusive && size > 0 ? shifted(x, 1) : x;
    for (let distance = 1; distance < size; distance *= 2) totals = logAddExp(p, totals, shifted(totals, distance));
    return [totals];
  },
  gradient(g, { inputs: { x, axis }, attrs: { exclusive, reverse }, y, dy }) {
    // Only positive weights have a logarithm, so each sign is summed apart.
    const fromPositive = (weights: Handle): Handle => {
      const isPositive = g.binary('Greater', weights, 0);
      const logs = g.select(isPositive, g.sub(g.op('Log', [g.select(isPositive, weights, 1)]), y), -Infinity);
      return g.op('Exp', [g.add(g.op('CumulativeLogsumexp', [logs, axis], { exclusive, reverse: !reverse }), x)]);
    };
    return { x: g.sub(fromPositive(dy), fromPositive(g.neg(dy))) };
  },
});
