import { invalidArgument } from '@haft/core/internal';
import { range, type Size, scope, sizeOf, type Tensor, where } from '@haft/tensor';
import { checkOptions, describe, requireTensor, typeOf } from '@haft/tensor/internal';
import { checkRanges, checkSizes } from '../checks.js';
import { type Float, Layer } from '../module.js';
import { Dense } from './dense.js';
import { Dropout } from './dropout.js';
import { checkInput, sizesOf } from './inputs.js';
import { type CacheOptions, KeyValueCache } from './key-value-cache.js';
import { type RotaryOptions, rotaryPositions } from './rotary.js';
import type { KernelOptions } from './weights.js';

/** The options of `MultiHeadAttention`. */
export interface AttentionOptions extends Pick<KernelOptions, 'useBias' | 'kernelInitializer' | 'context'> {
  readonly heads: number;
  /** The default is `width / heads`. */
  readonly headSize?: number;
  /** With fewer than `heads`, each key and value head serves a run of query heads. */
  readonly keyValueHeads?: number;
  /** The last size of `source`, for cross-attention. The default is `width`. */
  readonly sourceWidth?: number;
  /** Lets a position see only itself and earlier ones. */
  readonly causal?: boolean;
  /** Applies `rotaryPositions` to the queries and keys. */
  readonly rotary?: boolean | RotaryOptions;
  /** The share of attention weights that training drops. The default is 0. */
  readonly dropout?: number;
}

/** What one call of attention takes besides its input. */
export interface AttentionCallOptions {
  /** What to attend to, `[batch, keys, sourceWidth]`. The default is the input itself. */
  readonly source?: Tensor;
  /**
   * Bools that are true where a query may see a key: `[batch, keys]`, `[batch, queries, keys]` or
   * `[batch, heads, queries, keys]`, in which a size of 1 stands for all. With a cache, `keys` is its capacity.
   */
  readonly mask?: Tensor;
  /** Makes the input continue the positions that the cache holds, and adds it to them. */
  readonly cache?: KeyValueCache;
}

export const ATTENTION_OPTIONS = [
  'heads',
  'headSize',
  'keyValueHeads',
  'causal',
  'rotary',
  'dropout',
  'useBias',
  'kernelInitializer',
  'context',
] as const;

const OWNER = 'MultiHeadAttention';

/** Finite, so that a query which may see no key has no NaN in its gradient. */
const MASKED_SCORE = -1e30;

/** Scaled dot-product attention, from `[batch, length, width]` to the same shape. */
export class MultiHeadAttention extends Layer {
  readonly query: Dense;
  readonly key: Dense;
  readonly value: Dense;
  readonly output: Dense;
  readonly dropout: Dropout;
  readonly #heads: number;
  readonly #keyValueHeads: number;
  readonly #headSize: number;
  readonly #isCausal: boolean;
  readonly #rotary: RotaryOptions | undefined;

  constructor(width: number, options: AttentionOptions) {
    super();
    checkOptions(OWNER, options, [...ATTENTION_OPTIONS, 'sourceWidth']);
    const { heads, keyValueHeads = heads, sourceWidth = width, dropout = 0, rotary = false } = options;
    checkSizes(OWNER, { width, heads, keyValueHeads, sourceWidth, headSize: options.headSize ?? 1 });
    checkRanges(OWNER, { dropout }, 1);
    const { headSize = width / heads, useBias, kernelInitializer, context } = options;
    if (!Number.isInteger(headSize)) {
      throw invalidArgument(`${OWNER}: ${heads} heads do not divide a width of ${width}. Give a headSize.`);
    }
    if (heads % keyValueHeads !== 0) {
      throw invalidArgument(`${OWNER}: ${keyValueHeads} keyValueHeads do not divide ${heads} heads.`);
    }
    if (rotary && headSize % 2 !== 0)
      throw invalidArgument(`${OWNER}: rotary needs an even headSize, not ${headSize}.`);
    const dense = { useBias, kernelInitializer, context };
    this.query = new Dense(width, heads * headSize, dense);
    this.key = new Dense(sourceWidth, keyValueHeads * headSize, dense);
    this.value = new Dense(sourceWidth, keyValueHeads * headSize, dense);
    this.output = new Dense(heads * headSize, width, dense);
    this.dropout = new Dropout(dropout);
    this.#heads = heads;
    this.#keyValueHeads = keyValueHeads;
    this.#headSize = headSize;
    this.#isCausal = options.causal ?? false;
    this.#rotary = rotary === true ? {} : rotary || undefined;
  }

  /** An empty cache for this layer, to decode a sequence piece by piece. */
  createCache(options: CacheOptions): KeyValueCache {
    checkOptions('createCache', options, ['capacity', 'batchSize']);
    const { capacity, batchSize = 1 } = options;
    checkSizes('createCache', { capacity, batchSize });
    const { context } = this.key.kernel;
    return new KeyValueCache([capacity, batchSize, this.#keyValueHeads, this.#headSize], { context });
  }

  /** A query that may see no key attends to nothing, so its output is the bias. */
  forward(x: Tensor, options: AttentionCallOptions = {}): Float {
    checkCall(options);
    const { source = x, mask, cache } = options;
    checkInput(OWNER, x, ['batch', 'length', this.query.kernel.shape[0]]);
    checkInput(OWNER, source, ['batch', 'length', this.key.kernel.shape[0]]);
    return scope(() => {
      const [batch, length] = sizesOf(x);
      const given = mask && this.#expandMask(mask, x, cache?.capacity ?? source.partialShape?.[1] ?? null);
      const offset = cache?.length.read() ?? 0;
      const queries = this.#turn(this.#splitHeads(this.query.forward(x), this.#heads), offset);
      let keys = this.#turn(this.#splitHeads(this.key.forward(source), this.#keyValueHeads), offset);
      let values = this.#splitHeads(this.value.forward(source), this.#keyValueHeads);
      if (cache !== undefined) [keys, values] = cache.append(keys, values);

      const byPosition = this.#positionMask(queries, keys, offset, cache);
      const visible = given && byPosition ? given.logicalAnd(byPosition) : (given ?? byPosition);
      const scores = queries.matmul(this.#shareHeads(keys), { transposeB: true }).mul(this.#headSize ** -0.5);
      const weights = (visible ? where(visible, scores, MASKED_SCORE) : scores).softmax();
      let attended = this.dropout.forward(weights).matmul(this.#shareHeads(values));
      if (given && visible) attended = where(visible.any(-1, { keepDims: true }), attended, 0);
      return this.output.forward(attended.swapAxes(1, 2).reshape([batch, length, this.#heads * this.#headSize]));
    });
  }

  /** From `[batch, length, heads * headSize]` to `[batch, heads, length, headSize]`. */
  #splitHeads(x: Float, heads: number): Float {
    return x.reshape([sizeOf(x, 0), sizeOf(x, 1), heads, this.#headSize]).swapAxes(1, 2);
  }

  #shareHeads(x: Float): Float {
    const copies = this.#heads / this.#keyValueHeads;
    if (copies === 1) return x;
    const [batch, heads, length, size] = sizesOf(x);
    return x
      .expandDims(2)
      .broadcastTo([batch, heads, copies, length, size])
      .reshape([batch, this.#heads, length, size]);
  }

  #turn(x: Float, offset: Size): Float {
    return this.#rotary === undefined ? x : rotaryPositions(x, { ...this.#rotary, offset });
  }

  /** Hides the future, or at least the part of a cache that is still empty. */
  #positionMask(queries: Float, keys: Float, offset: Size, cache: KeyValueCache | undefined): Tensor | undefined {
    const positions = (x: Float): Tensor => range(0, sizeOf(x, 2), { dtype: 'int32', context: x.context });
    if (this.#isCausal) return positions(keys).lessEqual(positions(queries).add(offset).expandDims(1));
    return cache && positions(keys).less(cache.length);
  }

  /** Gives the mask all four axes of the scores. */
  #expandMask(mask: Tensor, x: Tensor, keys: number | null): Tensor {
    const [batch, queries] = x.partialShape ?? [];
    const forms = [
      [batch, keys],
      [batch, queries, keys],
      [batch, this.#heads, queries, keys],
    ];
    const shape = requireTensor(mask, OWNER).partialShape ?? [];
    const fits = (size: number | null, axis: number): boolean => size === null || [size, 1, null].includes(shape[axis]);
    if (mask.dtype !== 'bool' || !forms.find((form) => form.length === shape.length)?.every(fits)) {
      const expected = forms.map((form) => `bool[${form.map((size) => size ?? '?').join(', ')}]`).join(' or ');
      throw invalidArgument(`${OWNER}: mask must be ${expected}, not ${typeOf(mask)}.`);
    }
    let expanded = mask;
    while (expanded.rank < 4) expanded = expanded.expandDims(1);
    return expanded;
  }
}

function checkCall(options: AttentionCallOptions): void {
  checkOptions(OWNER, options, ['source', 'mask', 'cache']);
  const { source, cache } = options;
  if (cache === undefined) return;
  if (!(cache instanceof KeyValueCache)) {
    throw invalidArgument(`${OWNER}: cache must come from createCache, and is ${describe(cache)}.`);
  }
  if (source !== undefined)
    throw invalidArgument(`${OWNER}: a cache is for self-attention, and cannot go with source.`);
}
