// Running totals along an axis.

import {
  attr,
  type Backward,
  defineOp,
  type Handle,
  NUMBERS,
  normalizeAxis,
  type OpBuilder,
  type OpDef,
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

function scan(name: string, combine: 'add' | 'mul', gradient: (g: OpBuilder, backward: ScanBackward) => Handle): OpDef {
  return defineOp(name, {
    inputs,
    outputs: { out: 'T' },
    attrs,
    shapes({ x, axis }) {
      normalizeAxis(singleInt(axis) ?? 0, x.shape.length);
      return [x.shape];
    },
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
