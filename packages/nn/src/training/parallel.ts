// Where data-parallel training joins `fit`.

import { type Context, type Tensor, tensor } from '@haft/tensor';
import { disposeTensors, type RandomState, randomState } from '@haft/tensor/internal';
import type { Optimizer } from '../optimizers/optimizer.js';
import type { Position } from './checkpoint.js';
import type { Sums } from './measures.js';

/**
 * An optimizer that several replicas of a model share. Each runs `fit` on its own part of the data, with the same
 * options and the same number of batches, and so makes the same calls in the same order.
 */
export interface ParallelOptimizer {
  /** Applies the averaged gradients. */
  readonly optimizer: Optimizer;
  /** Only rank 0 prints and writes files. */
  readonly rank: number;
  /** New tensors that hold the mean of each over all replicas, with the same bits on all. */
  average(tensors: readonly Tensor[]): Promise<Tensor[]>;
  /** New tensors that hold the values which rank 0 passed. */
  broadcast(tensors: readonly Tensor[]): Promise<Tensor[]>;
}

export function isParallel(value: unknown): value is ParallelOptimizer {
  return typeof (value as ParallelOptimizer | undefined)?.average === 'function';
}

export async function averageNumbers(
  parallel: ParallelOptimizer,
  numbers: readonly number[],
  context: Context | undefined,
): Promise<number[]> {
  using own = tensor(Float64Array.from(numbers), { context });
  const means = await parallel.average([own]);
  return Array.from((await means[0].data().finally(() => disposeTensors(means))) as Float64Array);
}

/** For a whole number. Every replica gets the same answer. */
export async function isSameOnAll(
  parallel: ParallelOptimizer,
  value: number,
  context: Context | undefined,
): Promise<boolean> {
  const [mean] = await averageNumbers(parallel, [value], context);
  const [shareThatDiffers] = await averageNumbers(parallel, [Number(mean !== value)], context);
  return shareThatDiffers === 0;
}

/** Every measure is a ratio of sums, so their mean over the replicas serves as their total. */
export async function averageSums(
  parallel: ParallelOptimizer,
  sums: Sums,
  context: Context | undefined,
): Promise<Sums> {
  const [examples, ...flat] = await averageNumbers(parallel, [sums.examples, ...sums.totals.flat()], context);
  return { examples, totals: sums.totals.map(({ length }) => flat.splice(0, length)) };
}

/** Rank 0's place in the random stream, under this replica's own seed: all draw equally often, but not the same. */
export function withOwnSeed(saved: Position): Position {
  const { key } = randomState();
  const rekeyed = ({ generators }: RandomState): RandomState => ({
    key,
    generators: Object.fromEntries(Object.entries(generators).map(([device, words]) => [device, words.with(-1, key)])),
  });
  const epoch = saved.epoch && { ...saved.epoch, randomAtStart: rekeyed(saved.epoch.randomAtStart) };
  return { ...saved, random: rekeyed(saved.random), epoch };
}
