// Picking elements by index.

import {
  attr,
  defineOp,
  freeDims,
  type Handle,
  invalidArgument,
  mergeDims,
  normalizeAxis,
  type OpBuilder,
  requireMinRank,
  type Size,
  singleInt,
} from '../define/index.js';

/** Adds each slice of `dy` to the place in `params` that it was gathered from. */
export function gatherGradient(
  g: OpBuilder,
  params: Handle,
  indices: Handle,
  axis: Size,
  batchDims: Size,
  dy: Handle,
): Handle {
  const n = g.dim(params, axis);
  if (axis === 0) return g.reshapeLike(g.op('UnsortedSegmentSum', [dy, indices, g.size(n)]), params);
  // Segments are summed along the first axis, so the batch and the gathered axis go there, as one.
  const batch = g.extent(params, 0, batchDims);
  const outer = g.extent(params, batchDims, axis);
  const inner = g.extent(params, g.addSizes(axis, 1));
  const picked = g.extent(indices, batchDims);
  const offsets = g.reshape(g.mul(g.range(batch), n), [batch, 1]);
  const ids = g.add(g.reshape(g.cast(indices, 'int32'), [batch, picked]), offsets);
  const slices = g.transpose(g.reshape(dy, [batch, outer, picked, inner]), [0, 2, 1, 3]);
  const summed = g.op('UnsortedSegmentSum', [slices, ids, g.size(g.mulSizes(batch, n))]);
  return g.reshapeLike(g.transpose(g.reshape(summed, [batch, n, outer, inner]), [0, 2, 1, 3]), params);
}

function batchAxes(batchDims: number, indicesRank: number): number {
  if (Math.abs(batchDims) > indicesRank) {
    throw invalidArgument(`batch_dims ${batchDims} is not in [${-indicesRank}, ${indicesRank}].`);
  }
  return batchDims < 0 ? batchDims + indicesRank : batchDims;
}

/** An index outside its axis is an error, and so is a negative one. */
export const GatherV2 = defineOp('GatherV2', {
  inputs: { params: 'Tparams', indices: 'Tindices', axis: 'Taxis' },
  outputs: { output: 'Tparams' },
  attrs: {
    batch_dims: attr.int(0),
    Tparams: attr.type(),
    Tindices: attr.type(['int16', 'int32', 'int64']),
    Taxis: attr.index(),
  },
  shapes({ params, indices, axis: given }, { batch_dims }) {
    const batch = batchAxes(batch_dims, indices.shape.length);
    requireMinRank(params, batch + 1);
    const shared = mergeDims(params.shape.slice(0, batch), indices.shape.slice(0, batch), 'the batch shapes');
    const picked = indices.shape.slice(batch);
    const index = singleInt(given);
    if (index === null) return [freeDims(params.shape.length - 1 + picked.length)];
    const axis = normalizeAxis(index, params.shape.length);
    if (axis < batch) throw invalidArgument(`axis ${axis} is one of the ${batch} batch axes.`);
    return [[...shared, ...params.shape.slice(batch, axis), ...picked, ...params.shape.slice(axis + 1)]];
  },
  integers({ params, indices }) {
    const values = params.shape?.length === 1 ? params.ints() : undefined;
    return values && indices.ints()?.map((index) => (index === null ? null : (values[index] ?? null)));
  },
  keepsHalves: true,
  lower(p, { params, indices, axis: given }, { batch_dims }) {
    const axis = normalizeAxis(p.int(given), params.shape.length);
    p.checkIndices(indices, params.shape[axis]);
    return [p.gather(params, indices, axis, batchAxes(batch_dims, indices.shape.length))];
  },
  gradient: (g, { inputs: { params, indices, axis }, attrs, dy }) => ({
    params: gatherGradient(g, params, indices, g.axis(axis, params), g.axis(attrs.batch_dims, indices), dy),
  }),
});

/** `GatherV2` along the first axis. Indices are validated whatever the attribute says. */
export const Gather = defineOp('Gather', {
  inputs: { params: 'Tparams', indices: 'Tindices' },
  outputs: { output: 'Tparams' },
  attrs: { validate_indices: attr.bool(true), Tparams: attr.type(), Tindices: attr.index() },
  shapes({ params, indices }) {
    requireMinRank(params, 1);
    return [[...indices.shape, ...params.shape.slice(1)]];
  },
  keepsHalves: true,
  lower(p, { params, indices }) {
    p.checkIndices(indices, params.shape[0]);
    return [p.gather(params, indices, 0)];
  },
  gradient: (g, { inputs: { params, indices }, dy }) => ({ params: gatherGradient(g, params, indices, 0, 0, dy) }),
});
