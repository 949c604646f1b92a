// Cutting boxes out of images at one size. A box is [top, left, bottom, right], from 0 to 1 across the image.

import type { Dims, PartialShape, Shape } from '@haft/core';
import { elementCount } from '@haft/core/internal';
import {
  attr,
  type Dim,
  defineOp,
  FLOATS,
  type Lowering,
  mergeDim,
  mergeDims,
  type Node,
  type Operand,
  REALS,
} from '../define/index.js';
import { roundHalfUp } from './resample.js';
import { requireArea } from './resize.js';
import { sizesOfRank, withRank } from './window.js';

const method = attr.oneOf(['bilinear', 'nearest'], 'bilinear');

function boxCount(boxes: Operand<PartialShape>, indices: Operand<PartialShape>): Dim {
  const [count, coordinates] = withRank(boxes, 2);
  mergeDim(coordinates, 4, 'the coordinates in a box and the number required');
  return mergeDim(count, withRank(indices, 1)[0], 'the numbers of boxes and of box indices');
}

function checkImage(image: Dims): Dims {
  requireArea(image.slice(1, 3), 'the image');
  return image;
}

function checkGradients(inputs: Record<'grads' | 'boxes' | 'box_ind', Operand<PartialShape>>, image: Dims): Dim {
  const [count, height, width, channels] = withRank(inputs.grads, 4);
  requireArea([height, width], 'grads');
  const expected = [boxCount(inputs.boxes, inputs.box_ind), checkImage(image)[3]];
  return mergeDims([count, channels], expected, 'the boxes and channels of grads and of the other inputs')[0];
}

/** Where the crops sample one axis of the image. Nodes broadcast to `[boxes, height, width, 1]`. */
class Samples {
  readonly position: Node;
  /** The pixels on either side. */
  readonly around: readonly Node[];
  /** How far the position lies past the first of them. */
  readonly fraction: Node;
  readonly isInside: Node;
  /** The derivatives of the position by the box's two edges. */
  readonly slopes: readonly Node[];

  constructor(p: Lowering, boxes: Node, axis: 1 | 2, image: Shape, crops: Shape) {
    const [last, steps] = [image[axis] - 1, crops[axis] - 1];
    const [start, end] = [axis - 1, axis + 1].map((at) => p.reshape(p.sliceAxis(boxes, 1, at, 1), [crops[0], 1, 1, 1]));
    const step = p.cast(p.iota(crops, axis), 'float32');
    this.position =
      steps > 0
        ? p.add(p.mul(start, last), p.mul(step, p.div(p.mul(p.sub(end, start), last), steps)))
        : p.mul(p.add(start, end), last / 2);
    this.around = [p.unary('floor', this.position), p.unary('ceil', this.position)];
    this.fraction = p.sub(this.position, this.around[0]);
    this.isInside = p.and(p.greaterEqual(this.position, 0), p.lessEqual(this.position, last));
    const byEnd = steps > 0 ? p.mul(step, last / steps) : p.scalar(last / 2, 'float32');
    this.slopes = [p.sub(last, byEnd), byEnd];
  }
}

/** The sampling grids of all boxes. */
class Grid {
  readonly rows: Samples;
  readonly columns: Samples;
  readonly isInside: Node;
  readonly #firstRow: Node;

  constructor(
    private readonly p: Lowering,
    { boxes, box_ind }: Record<'boxes' | 'box_ind', Node>,
    private readonly image: Shape,
    crops: Shape,
  ) {
    p.checkIndices(box_ind, image[0], 'box index');
    p.check(p.not(p.less(p.abs(boxes), Infinity)), 'box {} is not finite.', p.iota(boxes.shape, 0));
    this.rows = new Samples(p, boxes, 1, image, crops);
    this.columns = new Samples(p, boxes, 2, image, crops);
    this.isInside = p.and(this.rows.isInside, this.columns.isInside);
    this.#firstRow = p.reshape(p.mul(p.cast(box_ind, 'int64'), image[1]), [crops[0], 1, 1, 1]);
  }

  /** The batch as a list of pixels. */
  get pixelsShape(): Shape {
    return [elementCount(this.image.slice(0, 3)), this.image[3]];
  }

  /** Each sample's index in that list, or -1 where it lies outside the image. */
  indices(row: Node, column: Node): Node {
    const { p } = this;
    const rowStart = p.mul(p.add(this.#firstRow, p.cast(row, 'int64')), this.image[2]);
    const indices = p.select(this.isInside, p.add(rowStart, p.cast(column, 'int64')), -1);
    return p.reshape(indices, indices.shape.slice(0, 3));
  }

  nearest(): Node {
    return this.indices(roundHalfUp(this.p, this.rows.position), roundHalfUp(this.p, this.columns.position));
  }

  /** Top left, top right, bottom left and bottom right. */
  corners(): Node[] {
    return this.rows.around.flatMap((row) => this.columns.around.map((column) => this.indices(row, column)));
  }

  read(image: Node, indices: Node): Node {
    const { p } = this;
    return p.cast(p.gather(p.reshape(image, this.pixelsShape), indices, 0), 'float32');
  }
}

function blend(p: Lowering, a: Node, b: Node, { fraction }: Samples): Node {
  return p.add(a, p.mul(p.sub(b, a), fraction));
}

function interpolate(p: Lowering, grid: Grid, image: Node): Node {
  const [topLeft, topRight, bottomLeft, bottomRight] = grid.corners().map((at) => grid.read(image, at));
  return blend(
    p,
    blend(p, topLeft, topRight, grid.columns),
    blend(p, bottomLeft, bottomRight, grid.columns),
    grid.rows,
  );
}

export const CropAndResize = defineOp('CropAndResize', {
  inputs: { image: 'T', boxes: 'float32', box_ind: 'int32', crop_size: 'int32' },
  outputs: { crops: 'float32' },
  attrs: { T: attr.type(REALS), method, extrapolation_value: attr.float(0) },
  partialShapes({ image, boxes, box_ind, crop_size }) {
    const size = requireArea(sizesOfRank(crop_size, 2), 'crop_size');
    return [[boxCount(boxes, box_ind), ...size, checkImage(withRank(image, 4))[3]]];
  },
  lower(p, inputs, attrs, [shape]) {
    const { image } = inputs;
    const grid = new Grid(p, inputs, image.shape, shape);
    const sampled = attrs.method === 'nearest' ? grid.read(image, grid.nearest()) : interpolate(p, grid, image);
    return [p.select(grid.isInside, sampled, attrs.extrapolation_value)];
  },
  // As in TensorFlow, the boxes get the gradient of bilinear sampling, whatever the method.
  gradient: (g, { inputs: { image, boxes, box_ind }, attrs, dy }) => ({
    image: () => g.op('CropAndResizeGradImage', [dy, boxes, box_ind, g.shape(image)], attrs),
    boxes: () => g.op('CropAndResizeGradBoxes', [dy, image, boxes, box_ind]),
  }),
});

export const CropAndResizeGradImage = defineOp('CropAndResizeGradImage', {
  inputs: { grads: 'float32', boxes: 'float32', box_ind: 'int32', image_size: 'int32' },
  outputs: { output: 'T' },
  attrs: { T: attr.type(FLOATS), method },
  partialShapes(inputs) {
    const image = sizesOfRank(inputs.image_size, 4);
    checkGradients(inputs, image);
    return [image];
  },
  lower(p, inputs, attrs, [shape]) {
    const { grads } = inputs;
    const grid = new Grid(p, inputs, shape, grads.shape);
    const shares = (of: Node, { fraction }: Samples): Node[] => [p.mul(of, p.sub(1, fraction)), p.mul(of, fraction)];
    const [targets, updates] =
      attrs.method === 'nearest'
        ? [[grid.nearest()], [grads]]
        : [grid.corners(), shares(grads, grid.rows).flatMap((share) => shares(share, grid.columns))];
    const summed = p.scatter('add', p.zeros(grid.pixelsShape, 'float32'), p.stack(targets, 0), p.stack(updates, 0));
    return [p.cast(p.reshape(summed, shape), attrs.T)];
  },
});

export const CropAndResizeGradBoxes = defineOp('CropAndResizeGradBoxes', {
  inputs: { grads: 'float32', image: 'T', boxes: 'float32', box_ind: 'int32' },
  outputs: { output: 'float32' },
  attrs: { T: attr.type(REALS), method: attr.oneOf(['bilinear'], 'bilinear') },
  partialShapes: (inputs) => [[checkGradients(inputs, withRank(inputs.image, 4)), 4]],
  lower(p, inputs) {
    const { grads, image } = inputs;
    const grid = new Grid(p, inputs, image.shape, grads.shape);
    const [topLeft, topRight, bottomLeft, bottomRight] = grid.corners().map((at) => grid.read(image, at));
    const down = blend(p, p.sub(bottomLeft, topLeft), p.sub(bottomRight, topRight), grid.columns);
    const across = blend(p, p.sub(topRight, topLeft), p.sub(bottomRight, bottomLeft), grid.rows);
    const [[top, bottom], [left, right]] = [grid.rows, grid.columns].map(({ slopes }, axis) => {
      const byPosition = p.sum(p.mul(grads, axis === 0 ? down : across), [3], true);
      return slopes.map((slope) => p.sum(p.mul(byPosition, slope), [1, 2, 3]));
    });
    return [p.stack([top, left, bottom, right], 1)];
  },
});
