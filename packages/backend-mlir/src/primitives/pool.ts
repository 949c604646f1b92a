import type { PoolParams } from '@haft/compiler/internal';
import type { DType, Shape } from '@haft/core';
import { elementCount, encodeNumbers } from '@haft/core/internal';
import type { Attributes, Value } from '../text/block.js';
import { type Hlo, identityOf, upTo } from '../text/hlo.js';
import { gatherFlat, scatterFlat } from './indexing.js';
import { firstExtreme, reduceWindow, windowAttributes } from './reduce.js';
import type { Translations } from './translation.js';

/** Spatial values, with one for the batch before them and one for the channels after. */
function onAllAxes(spatial: readonly number[], outer: number): number[] {
  return [outer, ...spatial, outer];
}

function attributesOf({ window, strides }: PoolParams): Attributes {
  return windowAttributes(onAllAxes(window, 1), onAllAxes(strides, 1));
}

/** Exactly what the windows of `output` cover. */
function covered(h: Hlo, x: Value, fill: number | bigint, params: PoolParams, output: Shape): Value {
  const [window, strides] = [onAllAxes(params.window, 1), onAllAxes(params.strides, 1)];
  const shape = output.map((size, axis) => (size - 1) * strides[axis] + window[axis]);
  if (x.shape.includes(0)) return h.full({ dtype: x.dtype, shape }, fill);
  return h.pad(x, fill, onAllAxes(params.padBefore, 0), shape);
}

/** The flat position in `x` of each window's first maximum. Padding comes last of all, so it wins no tie. */
function maxima(h: Hlo, x: Value, params: PoolParams, shape: Shape): Value {
  const count = elementCount(x.shape);
  const dtype = count < 2 ** 31 ? 'int32' : 'int64';
  const operands = [
    covered(h, x, identityOf('max', x.dtype), params, shape),
    covered(h, h.reshape(h.iota([count], 0, dtype), x.shape), identityOf('min', dtype), params, shape),
  ];
  return firstExtreme(h, 'max', operands, { op: 'reduce_window', attributes: attributesOf(params), shape });
}

/** How many elements of the image each window holds, in a shape that broadcasts to `output`. */
function windowSizes(
  h: Hlo,
  { window, strides, padBefore }: PoolParams,
  image: Shape,
  output: Shape,
  dtype: DType,
): Value {
  const perAxis = window.map((size, spatial) => {
    const axis = spatial + 1;
    const starts = upTo(output[axis]).map((position) => position * strides[spatial] - padBefore[spatial]);
    const counts = starts.map((start) => Math.max(0, Math.min(start + size, image[axis]) - Math.max(start, 0)));
    return h.constant(encodeNumbers(counts, dtype, output.map(() => 1).with(axis, counts.length)));
  });
  return perAxis.reduce((product, counts) => h.mul(product, counts));
}

export const POOLS: Translations<'maxPool' | 'maxPoolGrad' | 'maxPoolSelect' | 'avgPool' | 'avgPoolGrad'> = {
  maxPool(h, [x], { params, shape }) {
    const padded = covered(h, x, identityOf('max', x.dtype), params, shape);
    return reduceWindow(h, 'max', padded, shape, attributesOf(params));
  },

  maxPoolGrad(h, [x, dy], { params }) {
    const zeros = h.full(x, 0);
    return dy.shape.includes(0) ? zeros : scatterFlat(h, 'add', zeros, maxima(h, x, params, dy.shape), dy);
  },

  maxPoolSelect: (h, [x, values], { params, shape }) => gatherFlat(h, values, maxima(h, x, params, shape)),

  avgPool(h, [x], { params, shape }) {
    const sums = reduceWindow(h, 'add', covered(h, x, 0, params, shape), shape, attributesOf(params));
    return h.div(sums, windowSizes(h, params, x.shape, shape, x.dtype));
  },

  // Each window's share is put at the window's last position, from where the sums of all positions in it take it.
  avgPoolGrad(h, [dy], node) {
    const { params, shape } = node;
    if (dy.shape.includes(0)) return h.full(node, 0);
    const shares = h.div(dy, windowSizes(h, params, shape, dy.shape, dy.dtype));
    const [window, padBefore] = [onAllAxes(params.window, 1), onAllAxes(params.padBefore, 0)];
    const starts = window.map((size, axis) => size - 1 - padBefore[axis]);
    const spread = shape.map((size, axis) => size + window[axis] - 1);
    const placed = h.pad(shares, 0, starts, spread, onAllAxes(params.strides, 1));
    return reduceWindow(h, 'add', placed, shape, windowAttributes(window));
  },
};
