import { formatType, invalidArgument } from '@haft/core/internal';
import { scope } from '@haft/tensor';
import { describe, mapTensors, tensorsIn } from '@haft/tensor/internal';

/** A `Dataset` is known by this method, since this package does not import that one. */
export interface Shardable {
  shard(count: number, index: number, options: { dropRemainder: boolean }): unknown;
}

export function shardOf<T>(data: T, size: number, rank: number): T {
  const dataset = data as Shardable | undefined;
  if (typeof dataset?.shard === 'function') return dataset.shard(size, rank, { dropRemainder: true }) as T;

  const tensors = tensorsIn(data);
  const count = tensors[0]?.shape[0];
  if (count === undefined || tensors.some(({ shape }) => shape[0] !== count)) {
    const seen = tensors.map(formatType).join(', ') || describe(data);
    throw invalidArgument(`shard: expected a Dataset, or tensors with one row for each example, not ${seen}.`);
  }
  if (count < size) throw invalidArgument(`shard: ${size} ranks cannot share ${count} rows.`);
  const rows = new Int32Array(Math.floor(count / size)).map((_, row) => row * size + rank);
  return scope(() => mapTensors(data, (x) => x.gather(rows)));
}
