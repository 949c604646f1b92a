import { formatShape, invalidArgument } from '@haft/core/internal';
import { type Nested, randomUniform, scope, type TensorTree } from '@haft/tensor';
import { describe, mapTensors, tensorsIn } from '@haft/tensor/internal';

export interface ShuffleOptions {
  /** Fixes the order of every pass. Without one, orders come from the stream that `setSeed` restarts. */
  readonly seed?: number;
}

export interface BatchOptions {
  /** Leaves out a last batch that is not full, so that all have one shape. */
  readonly dropRemainder?: boolean;
}

/** The rows that make up each element of one pass. */
type Rows = Nested<number>[];

/** Fisher and Yates's shuffle. */
function shuffled(rows: Rows, seed: readonly [number, number] | undefined): Rows {
  const draws = scope(() => randomUniform([rows.length], { dtype: 'float64', seed }).dataSync());
  const result = [...rows];
  for (let last = result.length - 1; last > 0; last--) {
    const other = Math.floor(draws[last] * (last + 1));
    [result[last], result[other]] = [result[other], result[last]];
  }
  return result;
}

/**
 * A lazy sequence that can be iterated any number of times. Each element is made when it is asked for, and belongs to
 * whoever asked: dispose it, or leave it to a scope or the garbage collector.
 */
export class Dataset<T> implements AsyncIterable<T> {
  /** How many elements a pass gives, where that is known beforehand. */
  readonly size: number | undefined;
  readonly #size: number;
  readonly #planPass: (epoch: number) => Rows;
  readonly #pick: (rows: Nested<number>) => T;
  #passes = 0;

  private constructor(size: number, planPass: (epoch: number) => Rows, pick: (rows: Nested<number>) => T) {
    this.size = size;
    this.#size = size;
    this.#planPass = planPass;
    this.#pick = pick;
  }

  /** One element for each position along the first axis, which all the tensors must share. They are not copied. */
  static fromTensors<T extends TensorTree>(tensors: T): Dataset<T> {
    const shapes = tensorsIn(tensors).map((tensor) => tensor.shape);
    const size = shapes[0]?.[0];
    if (size === undefined || shapes.some((shape) => shape[0] !== size)) {
      const seen = shapes.map(formatShape).join(', ') || describe(tensors);
      throw invalidArgument(`Dataset.fromTensors: expected tensors with the same first size, not ${seen}.`);
    }
    const inOrder = (): Rows => Array.from({ length: size }, (_, row) => row);
    return new Dataset(size, inOrder, (rows) => mapTensors(tensors, (tensor) => tensor.gather(rows)));
  }

  /** The same elements, in a new order on every pass. */
  shuffle({ seed }: ShuffleOptions = {}): Dataset<T> {
    const planPass = (epoch: number): Rows =>
      shuffled(this.#planPass(epoch), seed === undefined ? undefined : [seed, epoch]);
    return new Dataset(this.#size, planPass, this.#pick);
  }

  /** Stacks every `batchSize` elements along a new first axis. */
  batch(batchSize: number, { dropRemainder = false }: BatchOptions = {}): Dataset<T> {
    if (!Number.isInteger(batchSize) || batchSize < 1) {
      throw invalidArgument(`batch: the size must be a positive whole number, not ${describe(batchSize)}.`);
    }
    const size = (dropRemainder ? Math.floor : Math.ceil)(this.#size / batchSize);
    const planPass = (epoch: number): Rows => {
      const rows = this.#planPass(epoch);
      return Array.from({ length: size }, (_, index) => rows.slice(index * batchSize, (index + 1) * batchSize));
    };
    return new Dataset(size, planPass, this.#pick);
  }

  /**
   * The elements of one epoch, counted from 0. With seeded shuffles, the same epoch always gives the same elements.
   * `fit` calls this, so that a resumed run sees the batches of an unbroken one, and frees each element after its step.
   */
  async *pass(epoch: number): AsyncGenerator<T> {
    for (const rows of this.#planPass(epoch)) yield this.#pick(rows);
  }

  /** The next epoch. */
  [Symbol.asyncIterator](): AsyncIterator<T> {
    return this.pass(this.#passes++);
  }
}
