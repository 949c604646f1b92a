import { areCompatible, invalidArgument } from '@haft/core/internal';
import { assert, range, type Shape, scope, sizeOf, type Tensor, type Variable, variable, zeros } from '@haft/tensor';
import type { Float } from '../module.js';
import { createWeights, type LayerOptions, type Weights } from './weights.js';

/** The options of `MultiHeadAttention.createCache`. */
export interface CacheOptions {
  /** How many positions it has room for. */
  readonly capacity: number;
  /** The default is 1. */
  readonly batchSize?: number;
}

/**
 * The keys and values of the positions that one attention layer has seen. They are variables of a fixed size, so a
 * jitted decoding step is compiled once. It is not a module, and is not saved with a model that holds it.
 */
export class KeyValueCache implements Disposable {
  /** How many positions it holds, which is also the position of the next input. */
  readonly length: Variable<'int32'>;
  readonly capacity: number;
  readonly #keys: Weights;
  readonly #values: Weights;

  /** @internal `shape` is `[capacity, batch, heads, headSize]`. To make a cache, call a layer's `createCache`. */
  constructor(shape: Shape, { context }: LayerOptions) {
    this.capacity = shape[0];
    this.#keys = createWeights('keys', shape, zeros, { context, trainable: false });
    this.#values = createWeights('values', shape, zeros, { context, trainable: false });
    this.length = scope(() => variable(zeros([], { dtype: 'int32', context }), { name: 'length', trainable: false }));
  }

  /** @internal Stores `[batch, heads, length, headSize]` keys and values, and gives all of each, with zeros where there is room. */
  append(keys: Float, values: Float): [Float, Float] {
    const [capacity, batch, heads, headSize] = this.#keys.shape;
    if (!areCompatible(keys.partialShape, [batch, heads, null, headSize])) {
      const [givenBatch, givenHeads, , givenSize] = keys.partialShape ?? [];
      throw invalidArgument(
        `The cache was made for a batchSize of ${batch} and ${heads} heads of ${headSize}, ` +
          `not ${givenBatch} and ${givenHeads} heads of ${givenSize}.`,
      );
    }
    return scope(() => {
      const count = sizeOf(keys, 2);
      const end = this.length.add(count as Tensor<'int32'>);
      assert(
        end.lessEqual(capacity),
        `The cache is full at its capacity of ${capacity}. Reset it, or make a larger one.`,
      );
      const positions = range(0, count, { dtype: 'int32', context: keys.context }).add(this.length);
      const store = (rows: Weights, added: Float): Float =>
        rows.scatterUpdate(positions, added.transpose([2, 0, 1, 3])).transpose([1, 2, 0, 3]);
      const all: [Float, Float] = [store(this.#keys, keys), store(this.#values, values)];
      this.length.assign(end);
      return all;
    });
  }

  /** Forgets every position. */
  reset(): void {
    this.length.assign(0);
    // A masked value still has a weight of 0, which would not hide a NaN.
    scope(() => void this.#values.assign(zeros(this.#values.shape, { context: this.#values.context })));
  }

  dispose(): void {
    for (const each of [this.length, this.#keys, this.#values]) each.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}
