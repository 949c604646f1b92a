// Reductions of the slices that share a segment id.

import {
  attr,
  defineOp,
  type Handle,
  invalidArgument,
  mergeDims,
  NUMBERS,
  type OpBuilder,
  singleInt,
} from '../define/index.js';

/** For each slice of `data`, its segment's row of `rows`, or zeros where its id is negative. */
function rowsOfSegments(g: OpBuilder, rows: Handle, ids: Handle, data: Handle): Handle {
  const count = g.dim(rows, 0);
  const withZeroRow = g.op('Pad', [g.reshape(rows, [count, g.extent(rows, 1)]), g.ints([0, 1, 0, 0], 'int32', [2, 2])]);
  const narrow = g.cast(ids, 'int32');
  const picks = g.select(g.binary('Less', ids, 0), g.size(count), narrow);
  return g.reshapeLike(g.op('GatherV2', [withZeroRow, picks, g.size(0)]), data);
}

/** A slice whose id is negative is dropped. */
export const UnsortedSegmentSum = defineOp('UnsortedSegmentSum', {
  inputs: { data: 'T', segment_ids: 'Tindices', num_segments: 'Tnumsegments' },
  outputs: { output: 'T' },
  attrs: { T: attr.type(NUMBERS), Tindices: attr.type(['int16', 'int32', 'int64']), Tnumsegments: attr.index('int32') },
  shapes({ data, segment_ids, num_segments }) {
    const rank = segment_ids.shape.length;
    mergeDims(data.shape.slice(0, rank), segment_ids.shape, 'the leading sizes of data and the shape of segment_ids');
    const count = singleInt(num_segments);
    if (count !== null && count < 0) throw invalidArgument(`num_segments must not be negative, but is ${count}.`);
    return [[count, ...data.shape.slice(rank)]];
  },
  lower(p, { data, segment_ids }, _, [shape]) {
    const ids = p.cast(segment_ids, 'int64');
    p.check(p.greaterEqual(ids, shape[0]), `segment id {} is not below num_segments, ${shape[0]}.`, ids);
    return [p.scatter('add', p.zeros(shape, data.dtype), segment_ids, data)];
  },
  gradient: (g, { inputs: { data, segment_ids }, dy }) => ({ data: rowsOfSegments(g, dy, segment_ids, data) }),
});
