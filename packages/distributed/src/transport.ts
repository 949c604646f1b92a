import type { DType } from '@haft/core';

export const REDUCE_OPS = ['sum', 'mean', 'min', 'max'] as const;
/** How `allReduce` combines the ranks' elements. */
export type ReduceOp = (typeof REDUCE_OPS)[number];

/** Collectives on bytes, in place. Every rank must make the same calls in the same order, with the same lengths. */
export interface Transport {
  rank(): number;
  size(): number;
  /** For integers, float32 and float64. */
  allReduce(bytes: Uint8Array, dtype: DType, op: ReduceOp): Promise<void>;
  broadcast(bytes: Uint8Array, root: number): Promise<void>;
  /** `bytes` has an equal part for each rank, of which this rank's is filled in. */
  allGather(bytes: Uint8Array): Promise<void>;
}

const leaveAsItIs = async (): Promise<void> => {};

export const ALONE: Transport = {
  rank: () => 0,
  size: () => 1,
  allReduce: leaveAsItIs,
  broadcast: leaveAsItIs,
  allGather: leaveAsItIs,
};

/** The bytes of all ranks, end to end. Each takes up `length`, and is padded with zeros. */
export async function gatherBytes(transport: Transport, own: Uint8Array, length = own.length): Promise<Uint8Array> {
  const all = new Uint8Array(length * transport.size());
  all.set(own, length * transport.rank());
  await transport.allGather(all);
  return all;
}
