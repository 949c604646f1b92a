// Dealing slices out to several tensors, and merging them again.

import type { Dims } from '@haft/core';
import { elementCount } from '@haft/core/internal';
import { attr, defineOp, invalidArgument, list, mergeDims, type OpDef, type Operand, range } from '../define/index.js';
import { takeSlices } from './host-slices.js';

/** The shape of each slice of `data`, whose leading axes must be those of `labels`. */
export function sliceShape(data: Operand, labels: Operand): Dims {
  const rank = labels.shape.length;
  mergeDims(
    data.shape.slice(0, rank),
    labels.shape,
    `the leading sizes of ${data.name} and the shape of ${labels.name}`,
  );
  return data.shape.slice(rank);
}

export const DynamicPartition = defineOp('DynamicPartition', {
  inputs: { data: 'T', partitions: 'int32' },
  outputs: { outputs: list('T', 'num_partitions') },
  attrs: { num_partitions: attr.count(), T: attr.type() },
  shapes({ data, partitions }, { num_partitions }) {
    const shape = [null, ...sliceShape(data, partitions)];
    return range(num_partitions).map(() => shape);
  },
  compute({ data, partitions }, { num_partitions }) {
    const members = range(num_partitions).map((): number[] => []);
    (partitions.data as Int32Array).forEach((partition, position) => {
      if (partition < 0 || partition >= num_partitions) {
        throw invalidArgument(`partition ${partition} is not in [0, ${num_partitions}).`);
      }
      members[partition].push(position);
    });
    const shape = [partitions.data.length, ...data.shape.slice(partitions.shape.length)];
    return members.map((positions) => takeSlices({ dtype: data.dtype, shape, data: data.data }, positions));
  },
  gradient(g, { inputs: { data, partitions }, attrs: { num_partitions }, outputs, upstream }) {
    const count = g.extent(partitions);
    const dealt = g.ops('DynamicPartition', [g.range(count), g.reshape(partitions, [-1])], { num_partitions });
    const joined = [g.orZeros(upstream, outputs), dealt].map((parts) => g.op('ConcatV2', [...parts, g.size(0)]));
    return { data: g.reshapeLike(g.op('UnsortedSegmentSum', [...joined, g.size(count)]), data) };
  },
});

/** Where an index repeats, the last slice wins. Rows that no index names are zero. */
function stitch(name: string): OpDef {
  return defineOp(name, {
    inputs: { indices: list('int32'), data: list('T') },
    outputs: { merged: 'T' },
    attrs: { N: attr.count(), T: attr.type() },
    shapes({ indices, data }) {
      const slices = data.map((part, index) => sliceShape(part, indices[index]));
      return [[null, ...slices.reduce((a, b) => mergeDims(a, b, 'the shapes of the slices'))]];
    },
    keepsHalves: true,
    lower(p, { indices, data }, { T }) {
      const slice = data[0].shape.slice(indices[0].shape.length);
      const counts = indices.map(({ shape }) => elementCount(shape));
      const positions = p.concat(
        indices.map((part, index) => p.reshape(part, [counts[index]])),
        0,
      );
      const rows = p.concat(
        data.map((part, index) => p.reshape(part, [counts[index], ...slice])),
        0,
      );
      p.check(p.less(positions, 0), 'index {} is negative.', positions);
      const length = indices.reduce((most, part) => Math.max(most, p.lengthToHold(part)), 0);
      return [p.scatter('replace', p.zeros([length, ...slice], T), positions, rows)];
    },
    gradient: (g, { inputs: { indices }, dy }) => ({
      data: () => indices.map((part) => g.op('GatherV2', [dy, part, g.size(0)])),
    }),
  });
}

export const DynamicStitch = stitch('DynamicStitch');
export const ParallelDynamicStitch = stitch('ParallelDynamicStitch');
