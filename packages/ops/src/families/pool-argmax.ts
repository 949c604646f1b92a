// Max pooling that also tells where each maximum lay, as an index into the flattened image or batch.

import type { Dims, PartialShape, Shape } from '@haft/core';
import { elementCount, isFloat } from '@haft/core/internal';
import {
  type AttrValues,
  attr,
  defineOp,
  type Lowering,
  mergeDims,
  type Node,
  type OpDef,
  type Operand,
  REALS,
} from '../define/index.js';
import { Pooling } from './pooling.js';
import { withRank } from './window.js';

const argmaxAttrs = {
  ksize: attr.ints(),
  strides: attr.ints(),
  padding: attr.oneOf(['SAME', 'VALID']),
  include_batch_in_index: attr.bool(false),
  Targmax: attr.index('int64'),
  T: attr.type(REALS),
};

type ArgmaxAttrs = AttrValues<typeof argmaxAttrs>;

function poolingOf(image: Dims, attrs: ArgmaxAttrs): Pooling {
  return new Pooling(4, image, { ...attrs, data_format: 'NHWC' });
}

/** `shape` as rows, within each of which indices count from 0. */
function asRows(shape: Shape, { include_batch_in_index }: ArgmaxAttrs): Shape {
  return include_batch_in_index ? [1, elementCount(shape)] : [shape[0], elementCount(shape.slice(1))];
}

function positionsOfMaxima(p: Lowering, input: Node, attrs: ArgmaxAttrs, shape: Shape): Node {
  // Positions travel in the image's dtype, so that has to be wide enough for both.
  const dtype = isFloat(input.dtype) ? 'float64' : input.dtype === 'uint64' ? 'uint64' : 'int64';
  const rows = asRows(input.shape, attrs);
  const positions = p.reshape(p.broadcastTo(p.cast(p.iota(rows, 1, 'int64'), dtype), rows), input.shape);
  const found = poolingOf(input.shape, attrs).lower(p, 'maxPoolSelect', [p.cast(input, dtype), positions], shape);
  return p.cast(found, attrs.Targmax);
}

export const MaxPoolWithArgmax = defineOp('MaxPoolWithArgmax', {
  inputs: { input: 'T' },
  outputs: { output: 'T', argmax: 'Targmax' },
  attrs: argmaxAttrs,
  partialShapes({ input }, attrs) {
    const { output } = poolingOf(withRank(input, 4), attrs);
    return [output, output];
  },
  lower: (p, { input }, attrs, [shape]) => [
    poolingOf(input.shape, attrs).lower(p, 'maxPool', [input], shape),
    positionsOfMaxima(p, input, attrs, shape),
  ],
  gradient: (g, { inputs: { input }, outputs: [, argmax], attrs, dy }) => ({
    input: g.op('MaxPoolGradWithArgmax', [input, dy, argmax], attrs),
  }),
});

const SPREAD = 'MaxPoolGradWithArgmax';
const COLLECT = 'MaxPoolGradGradWithArgmax';

function gradientOp(name: typeof SPREAD | typeof COLLECT): OpDef {
  const spreads = name === SPREAD;
  const fit = (operand: Operand<PartialShape>, expected: Dims): Dims =>
    mergeDims(withRank(operand, 4), expected, `the shape of ${operand.name} and the one that pooling implies`);
  return defineOp(name, {
    inputs: { input: 'T', grad: 'T', argmax: 'Targmax' },
    outputs: { output: 'T' },
    attrs: { ...argmaxAttrs, Targmax: attr.index() },
    partialShapes({ input, grad, argmax }, attrs) {
      const image = withRank(input, 4);
      const pooled = fit(argmax, poolingOf(image, attrs).output);
      fit(grad, spreads ? pooled : image);
      return [spreads ? image : pooled];
    },
    lower(p, { input, grad, argmax }, attrs, [shape]) {
      const rows = asRows(input.shape, attrs);
      const [values, indices] = [grad, argmax].map((each) => p.reshape(each, asRows(each.shape, attrs)));
      p.checkIndices(indices, rows[1], 'argmax');
      const moved = spreads
        ? p.scatter('add', p.zeros(rows, grad.dtype), indices, values, 1)
        : p.gather(values, indices, 1, 1);
      return [p.reshape(moved, shape)];
    },
    gradient: (g, { inputs: { input, argmax }, attrs, dy }) => ({
      grad: g.op(spreads ? COLLECT : SPREAD, [input, dy, argmax], attrs),
    }),
  });
}

export const MaxPoolGradWithArgmax = gradientOp(SPREAD);
export const MaxPoolGradGradWithArgmax = gradientOp(COLLECT);
