// Moving blocks of pixels between the spatial axes and the channels or the batch.

import type { Dims, PartialShape, Shape } from '@haft/core';
import { elementCount, formatShape } from '@haft/core/internal';
import {
  attr,
  type Dim,
  defineOp,
  freeDims,
  intVector,
  invalidArgument,
  type Lowering,
  mergeDims,
  type Node,
  type OpDef,
  type Operand,
  productOf,
  range,
  requireMinRank,
  requireRank,
  sumOf,
} from '../define/index.js';
import { ImageLayout, withRank } from './window.js';

const blockSize = attr.int(undefined, { min: 2 });

function divided(size: Dim, by: Dim, what: string): Dim {
  if (size === null || by === null) return null;
  if (size % by !== 0) throw invalidArgument(`${what} is ${size}, which is no multiple of ${by}.`);
  return size / by;
}

function depthOp(name: string, inverse: string, toDepth: boolean): OpDef {
  return defineOp(name, {
    inputs: { input: 'T' },
    outputs: { output: 'T' },
    attrs: { T: attr.type(), block_size: blockSize, data_format: attr.oneOf(['NHWC', 'NCHW'], 'NHWC') },
    partialShapes({ input }, { block_size: block, data_format }) {
      const layout = new ImageLayout(4, data_format);
      const [batch, height, width, channels] = layout.toLast(withRank(input, 4));
      const sizes = toDepth
        ? [divided(height, block, 'the height'), divided(width, block, 'the width'), productOf([channels, block ** 2])]
        : [productOf([height, block]), productOf([width, block]), divided(channels, block ** 2, 'the depth')];
      return [layout.fromLast([batch, ...sizes])];
    },
    keepsHalves: true,
    lower(p, { input }, { block_size: block, data_format }, [shape]) {
      const layout = new ImageLayout(4, data_format);
      const [batch, rows, columns, depth] = layout.toLast(toDepth ? shape : input.shape);
      // Either way, the rows within a block change places with the columns of blocks.
      const swapped = toDepth ? [block, columns] : [columns, block];
      const split = p.reshape(layout.imageToLast(p, input), [batch * rows, ...swapped, depth / block]);
      return [layout.imageFromLast(p, p.reshape(p.transpose(split, [0, 2, 1, 3]), layout.toLast(shape)))];
    },
    gradient: (g, { attrs, dy }) => ({ input: g.op(inverse, [dy], attrs) }),
    gradientIgnoresInputs: true,
  });
}

export const SpaceToDepth = depthOp('SpaceToDepth', 'DepthToSpace', true);
export const DepthToSpace = depthOp('DepthToSpace', 'SpaceToDepth', false);

/** One direction between space and batch. `margins` has the amounts before and after each axis of `block`. */
interface Direction {
  /** What the margins are called. */
  readonly margins: 'paddings' | 'crops';
  /** The batch size and the blocked axes, given the sum of each axis's margins. */
  sizes(input: Dims, block: Dims, margins: Dims): Dims;
  lower(p: Lowering, input: Node, block: Shape, starts: readonly number[], shape: Shape): Node;
}

/** Relates an image whose axes are split as `[batch, cells, block, cells, block, …, rest]` to its batched form. */
function blocking(
  batched: Shape,
  block: Shape,
): { whole: Shape; starts: (before: Shape) => Shape; split: Shape; order: number[] } {
  const batch = batched[0] / elementCount(block);
  const [cells, rest] = [batched.slice(1, block.length + 1), batched.slice(block.length + 1)];
  const axesFrom = (first: number): number[] => range(block.length).map((axis) => first + 2 * axis);
  return {
    whole: [batch, ...cells.map((count, axis) => count * block[axis]), ...rest],
    starts: (before) => [0, ...before, ...rest.map(() => 0)],
    split: [batch, ...cells.flatMap((count, axis) => [count, block[axis]]), elementCount(rest)],
    order: [...axesFrom(2), 0, ...axesFrom(1), 2 * block.length + 1],
  };
}

const toBatch: Direction = {
  margins: 'paddings',
  sizes: ([batch, ...space], block, margins) => [
    productOf([batch, ...block]),
    ...block.map((size, axis) => divided(sumOf([space[axis], margins[axis]]), size, `padded, axis ${axis + 1}`)),
  ],
  lower(p, input, block, before, shape) {
    const { whole, starts, split, order } = blocking(shape, block);
    const padded = p.pad(input, p.zeros([], input.dtype), whole, starts(before));
    return p.reshape(p.transpose(p.reshape(padded, split), order), shape);
  },
};

const toSpace: Direction = {
  margins: 'crops',
  sizes: ([batch, ...cells], block, margins) => [
    divided(batch, productOf(block), 'the batch size'),
    ...block.map((size, axis) => {
      const [whole, cropped] = [productOf([cells[axis], size]), margins[axis]];
      if (whole === null || cropped === null) return null;
      if (cropped > whole)
        throw invalidArgument(`axis ${axis + 1} has ${whole} elements, so ${cropped} cannot be cropped.`);
      return whole - cropped;
    }),
  ],
  lower(p, input, block, before, shape) {
    const { whole, starts, split, order } = blocking(input.shape, block);
    const blocked = p.reshape(
      input,
      order.map((axis) => split[axis]),
    );
    const inverse = range(order.length).map((axis) => order.indexOf(axis));
    return p.slice(p.reshape(p.transpose(blocked, inverse), whole), starts(before), shape);
  },
};

function movedDims(direction: Direction, input: Operand, block: Dims, margins: Operand): Dims {
  if (block.some((size) => size !== null && size < 1)) {
    throw invalidArgument(`the block ${formatShape(block)} must have positive sizes.`);
  }
  requireMinRank(input, block.length + 1);
  mergeDims(margins.shape, [block.length, 2], `the shape of ${margins.name} and the one required`);
  const amounts = margins.ints() ?? freeDims(2 * block.length);
  if (amounts.some((amount) => amount !== null && amount < 0)) {
    throw invalidArgument(`${margins.name} must not be negative, but are ${formatShape(amounts)}.`);
  }
  const totals = block.map((_, axis) => sumOf(amounts.slice(2 * axis, 2 * axis + 2)));
  return [...direction.sizes(input.shape, block, totals), ...input.shape.slice(block.length + 1)];
}

function amountsBefore(p: Lowering, margins: Node): number[] {
  return p.ints(margins).filter((_, index) => index % 2 === 0);
}

function batchOp(name: string, inverse: string, direction: Direction): OpDef {
  const { margins } = direction;
  return defineOp(name, {
    inputs: { input: 'T', block_shape: 'Tblock_shape', [margins]: `T${margins}` } as Record<string, string>,
    outputs: { output: 'T' },
    attrs: { T: attr.type(), Tblock_shape: attr.index('int32'), [`T${margins}`]: attr.index('int32') },
    shapes(inputs): PartialShape[] {
      requireRank(inputs.block_shape, 1);
      const block = intVector(inputs.block_shape);
      return [block ? movedDims(direction, inputs.input, block, inputs[margins]) : freeDims(inputs.input.shape.length)];
    },
    keepsHalves: true,
    lower: (p, inputs, _, [shape]) => [
      direction.lower(p, inputs.input, p.ints(inputs.block_shape), amountsBefore(p, inputs[margins]), shape),
    ],
    gradient: (g, { inputs, dy }) => ({ input: g.op(inverse, [dy, inputs.block_shape, inputs[margins]]) }),
  });
}

export const SpaceToBatchND = batchOp('SpaceToBatchND', 'BatchToSpaceND', toBatch);
export const BatchToSpaceND = batchOp('BatchToSpaceND', 'SpaceToBatchND', toSpace);

/** The older spelling, for square blocks of an image. */
function squareBatchOp(name: string, inverse: string, direction: Direction, marginsType: string): OpDef {
  const { margins } = direction;
  return defineOp(name, {
    inputs: { input: 'T', [margins]: marginsType } as Record<string, string>,
    outputs: { output: 'T' },
    attrs: { T: attr.type(), ...({ [marginsType]: attr.index('int32') } as object), block_size: blockSize },
    shapes(inputs, { block_size }) {
      requireRank(inputs.input, 4);
      return [movedDims(direction, inputs.input, [block_size, block_size], inputs[margins])];
    },
    keepsHalves: true,
    lower: (p, inputs, { block_size }, [shape]) => [
      direction.lower(p, inputs.input, [block_size, block_size], amountsBefore(p, inputs[margins]), shape),
    ],
    gradient: (g, { inputs, attrs: { block_size }, dy }) => ({
      input: g.op(inverse, [dy, inputs[margins]], { block_size }),
    }),
  });
}

export const SpaceToBatch = squareBatchOp('SpaceToBatch', 'BatchToSpace', toBatch, 'Tpaddings');
export const BatchToSpace = squareBatchOp('BatchToSpace', 'SpaceToBatch', toSpace, 'Tidx');
