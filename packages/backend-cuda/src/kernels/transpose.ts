// A transpose through tiles of shared memory, so that both its reads and its writes are of neighbouring elements.

import type { Shape } from '@haft/core';
import { denseStrides, dtypeSize, elementCount } from '@haft/core/internal';
import type { PlanBuilder } from '../plan/builder.js';
import type { Span } from '../plan/types.js';
import { type Access, coordinateLines, sizeParameters, stridedPosition } from './loop.js';
import { wordOf } from './scalar.js';
import { numbered } from './text.js';

const TILE = 32;
const ROWS_PER_PASS = 8;
/** A narrower matrix would leave most of each tile empty. */
const MIN_SIDE = 12;

/** The axis along which `source` is contiguous, if that is not the last and tiles would pay. */
export function transposedAxis(shape: Shape, { strides }: Access): number | undefined {
  const last = shape.length - 1;
  if (Math.abs(strides[last]) <= 1 || shape[last] < MIN_SIDE) return undefined;
  const axis = strides.findIndex((stride, each) => stride === 1 && shape[each] >= MIN_SIDE);
  return axis < 0 ? undefined : axis;
}

/** Copies a source that has a `transposedAxis`, densely. */
export function transposeInTiles(plan: PlanBuilder, shape: Shape, source: Access, result: Span): void {
  const axis = transposedAxis(shape, source) as number;
  const last = shape.length - 1;
  const resultStrides = denseStrides(shape);
  const others = (values: readonly number[]): number[] => values.filter((_, each) => each !== axis && each !== last);
  const batch = [1, ...others(shape)];
  const [rows, columns] = [shape[axis], shape[last]];
  const [rowTiles, columnTiles] = [Math.ceil(rows / TILE), Math.ceil(columns / TILE)];
  const dtype = wordOf(dtypeSize(source.dtype));
  plan.launch({
    family: 'transpose',
    types: { Word: dtype },
    reads: { x: { ...source, dtype } },
    writes: { y: { ...result, dtype } },
    sizes: {
      ...{ rows, columns, rowTiles, columnTiles, columnStride: source.strides[last], rowStride: resultStrides[axis] },
      ...sizeParameters(batch),
      ...numbered('x_', [0, ...others(source.strides)]),
      ...numbered('y_', [0, ...others(resultStrides)]),
    },
    threads: elementCount(batch) * rowTiles * columnTiles * TILE * ROWS_PER_PASS,
    blockSize: TILE * ROWS_PER_PASS,
    body: [
      // The extra column puts the elements of each column in different banks.
      `__shared__ Word tile[${TILE}][${TILE + 1}];
      Index rest = blockIdx.x;
      const Index firstColumn = take(rest, columnTiles) * ${TILE};
      const Index firstRow = take(rest, rowTiles) * ${TILE};`,
      coordinateLines('rest', batch.length),
      `const Index from = ${stridedPosition('x', batch.length)} + firstRow + firstColumn * columnStride;
      const Index to = ${stridedPosition('y', batch.length)} + firstRow * rowStride + firstColumn;
      const int lane = threadIdx.x % ${TILE};
      const int warp = threadIdx.x / ${TILE};
      #pragma unroll
      for (int pass = 0; pass < ${TILE}; pass += ${ROWS_PER_PASS}) {
        const int column = pass + warp;
        if (firstRow + lane < rows && firstColumn + column < columns) {
          tile[column][lane] = x[from + lane + column * columnStride];
        }
      }
      __syncthreads();
      #pragma unroll
      for (int pass = 0; pass < ${TILE}; pass += ${ROWS_PER_PASS}) {
        const int row = pass + warp;
        if (firstRow + row < rows && firstColumn + lane < columns) y[to + row * rowStride + lane] = tile[lane][row];
      }`,
    ],
  });
}
