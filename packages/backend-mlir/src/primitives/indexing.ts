import type { Reduction } from '@haft/compiler/internal';
import { elementCount } from '@haft/core/internal';
import type { Value } from '../text/block.js';
import type { Hlo } from '../text/hlo.js';
import { arrayText } from '../text/syntax.js';
import type { Translations } from './translation.js';

/** `[batch, m] -> [batch, m, 2]`: each index after the number of its batch. */
function withBatch(h: Hlo, indices: Value): Value {
  const shape = [...indices.shape, 1];
  return h.concat([h.iota(shape, 0, indices.dtype), h.reshape(indices, shape)], 2);
}

/** StableHLO clamps an index that is out of range, so the zeros are put in afterwards. */
function gather(h: Hlo, x: Value, indices: Value): Value {
  const [batch, outer, n, inner] = x.shape;
  const type = { dtype: x.dtype, shape: [batch, outer, indices.shape[1], inner] };
  if (n === 0) return h.full(type, 0);
  const gathered = h.op('gather', [x, withBatch(h, indices)], type, {
    dimension_numbers:
      '#stablehlo.gather<offset_dims = [1, 3], collapsed_slice_dims = [0, 2], start_index_map = [0, 2], index_vector_dim = 2>',
    slice_sizes: arrayText([1, outer, 1, inner]),
  });
  const isInRange = h.and(h.compare(indices, 'GE', 0), h.compare(indices, 'LE', n - 1));
  return h.select(h.broadcast(isInRange, type.shape, [0, 2]), gathered, 0);
}

function scatter(h: Hlo, combine: Reduction | 'replace', [base, indices, updates]: readonly Value[]): Value {
  if (indices.shape[1] === 0) return base;
  const attributes = {
    scatter_dimension_numbers:
      '#stablehlo.scatter<update_window_dims = [2], inserted_window_dims = [0, 1], scatter_dims_to_operand_dims = [0, 1], index_vector_dim = 2>',
  };
  return h.op('scatter', [base, withBatch(h, indices), updates], base, attributes, h.combiner(combine, base.dtype));
}

/** The elements of `x`, taken as flat, at `positions` of any shape. */
export function gatherFlat(h: Hlo, x: Value, positions: Value): Value {
  const indices = h.reshape(positions, [1, elementCount(positions.shape)]);
  return h.reshape(gather(h, h.reshape(x, [1, 1, elementCount(x.shape), 1]), indices), positions.shape);
}

/** The opposite of `gatherFlat`. */
export function scatterFlat(
  h: Hlo,
  combine: Reduction | 'replace',
  base: Value,
  positions: Value,
  updates: Value,
): Value {
  const count = elementCount(positions.shape);
  const flat = h.reshape(base, [1, elementCount(base.shape), 1]);
  const operands = [flat, h.reshape(positions, [1, count]), h.reshape(updates, [1, count, 1])];
  return h.reshape(scatter(h, combine, operands), base.shape);
}

export const INDEXING: Translations<'gather' | 'scatter'> = {
  gather: (h, [x, indices]) => gather(h, x, indices),
  scatter: (h, operands, { params }) => scatter(h, params.combine, operands),
};
