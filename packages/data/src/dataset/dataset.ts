import { failedPrecondition, formatShape, invalidArgument, yieldIfOverdue } from '@haft/core/internal';
import type { Nested, TensorTree } from '@haft/tensor';
import {
  checkCount,
  currentScope,
  describe,
  mapTensors,
  outsideScopes,
  requireFunction,
  requireOptions,
  tensorsIn,
} from '@haft/tensor/internal';
import { shuffled, shuffledKeys } from './shuffle.js';
import { elementsOf, type Indexed, inOrder, isIndexed, type Source } from './source.js';
import type { Batched } from './stack.js';
import { aliasOf, batched, filtered, limited, mapped, prefetched, sharded } from './transforms.js';

/** The options of `Dataset.shuffle`. */
export interface ShuffleOptions {
  /** Fixes the order of every pass. Without one, orders come from the stream that `setSeed` restarts. */
  readonly seed?: number;
  /** For a stream: the number of elements among which the next is drawn. The default is 10,000. */
  readonly bufferSize?: number;
}

/** The options of `Dataset.batch`. */
export interface BatchOptions {
  /** Leaves out a last batch that is not full, so that all have one shape. */
  readonly dropRemainder?: boolean;
}

/** The options of `Dataset.shard`. */
export interface ShardOptions {
  /** Leaves out the last few elements, so that all shards have one size. */
  readonly dropRemainder?: boolean;
}

type Sequence<T> = Iterable<T> | AsyncIterable<T>;

/** Each costs a promise from the start, however few elements there are. */
const MOST_PREFETCHED = 65_536;

function checkSequence<T>(value: Sequence<T>): Sequence<T> {
  if (typeof value === 'object' && value !== null && (Symbol.iterator in value || Symbol.asyncIterator in value))
    return value;
  throw invalidArgument(`Dataset.from: expected an array or another iterable, not ${describe(value)}.`);
}

/** A second pass over an iterator would silently be empty. */
function once<T>(iterator: Sequence<T>): () => Sequence<T> {
  let isUsed = false;
  return () => {
    if (isUsed)
      throw failedPrecondition('This dataset’s iterator is used up. Give Dataset.from a function that makes one.');
    isUsed = true;
    return iterator;
  };
}

let wrap: <T>(source: Source<T>) => Dataset<T>;

export function datasetOf<T>(source: Source<T>): Dataset<T> {
  return wrap(source);
}

/**
 * A lazy sequence that can be iterated any number of times. Each element is made when it is asked for, and belongs to
 * whoever asked: dispose it, or leave it to a scope or the garbage collector.
 */
export class Dataset<T> implements AsyncIterable<T> {
  static {
    wrap = (source) => new Dataset(source);
  }

  /** How many elements a pass gives, where that is known beforehand. */
  readonly size: number | undefined;
  readonly #source: Source<T>;
  #passes = 0;

  private constructor(source: Source<T>) {
    this.size = source.size;
    this.#source = source;
  }

  /**
   * The elements of an array, whose tensors stay yours; or a stream of those that an iterable gives, whose tensors the
   * dataset takes over. A function, such as a generator function, is called for each epoch.
   */
  static from<T>(elements: readonly T[] | Sequence<T> | ((epoch: number) => Sequence<T>)): Dataset<T> {
    if (typeof elements === 'function')
      return new Dataset({ size: undefined, pass: (epoch) => checkSequence(elements(epoch)) });
    if (Array.isArray(elements) || elements instanceof Set) {
      const copy: T[] = [...elements];
      return new Dataset({ ...inOrder(copy.length), load: (key) => aliasOf(copy[key as number]) });
    }
    const isOneShot = 'next' in checkSequence(elements) || 'read' in elements || 'getReader' in elements;
    return new Dataset({ size: undefined, pass: isOneShot ? once(elements) : () => elements });
  }

  /** One element for each position along the first axis, which all the tensors must share. They are not copied. */
  static fromTensors<T extends TensorTree>(tensors: T): Dataset<T> {
    const shapes = tensorsIn(tensors).map((tensor) => tensor.shape);
    const size = shapes[0]?.[0];
    if (size === undefined || shapes.some((shape) => shape[0] !== size)) {
      const seen = shapes.map(formatShape).join(', ') || describe(tensors);
      throw invalidArgument(`Dataset.fromTensors: expected tensors with the same first size, not ${seen}.`);
    }
    const load: Indexed<T>['load'] = (rows) => mapTensors(tensors, (tensor) => tensor.gather(rows as Nested<number>));
    return new Dataset({ ...inOrder(size), load, loadsLists: true });
  }

  /** `change` may be async. It runs in a scope, and its argument is freed afterwards. */
  map<U>(change: (element: T) => U | Promise<U>): Dataset<U> {
    requireFunction(change, 'map');
    return new Dataset(mapped(this.#source, change));
  }

  filter(keeps: (element: T) => boolean | Promise<boolean>): Dataset<T> {
    requireFunction(keeps, 'filter');
    return new Dataset(filtered(this.#source, keeps));
  }

  /** The first `count` elements. */
  take(count: number): Dataset<T> {
    checkCount('take: the count', count, 0);
    return new Dataset(limited(this.#source, count));
  }

  /** The same elements, in a new order on every pass. */
  shuffle(options: ShuffleOptions = {}): Dataset<T> {
    requireOptions(options, 'shuffle');
    const { seed, bufferSize = 10_000 } = options;
    if (seed !== undefined && !Number.isSafeInteger(seed)) {
      throw invalidArgument(`shuffle: the seed must be a whole number, not ${describe(seed)}.`);
    }
    checkCount('shuffle: bufferSize', bufferSize);
    return new Dataset(shuffled(this.#source, seed, bufferSize));
  }

  /** Stacks every `batchSize` elements along a new first axis. Plain values, and lists of them, become tensors. */
  batch(batchSize: number, options: BatchOptions = {}): Dataset<Batched<T>> {
    requireOptions(options, 'batch');
    const { dropRemainder = false } = options;
    checkCount('batch: the size', batchSize);
    return new Dataset(batched(this.#source, batchSize, dropRemainder) as Source<Batched<T>>);
  }

  /** Every `count`th element, starting with the one at `index`. A shuffle before it needs the same seed in all shards. */
  shard(count: number, index: number, options: ShardOptions = {}): Dataset<T> {
    requireOptions(options, 'shard');
    const { dropRemainder = false } = options;
    checkCount('shard: the count', count);
    checkCount('shard: the index', index, 0);
    if (index >= count) throw invalidArgument(`shard: the index must be below the count of ${count}, not ${index}.`);
    return new Dataset(sharded(this.#source, count, index, dropRemainder));
  }

  /** Prepares up to `count` elements while the consumer is waiting for something else. */
  prefetch(count = 2): Dataset<T> {
    checkCount('prefetch: the count', count);
    if (count > MOST_PREFETCHED)
      throw invalidArgument(`prefetch: the count is at most ${MOST_PREFETCHED}, not ${count}.`);
    return new Dataset(prefetched(this.#source, count));
  }

  /** The rest, and a random `share` of the elements, such as a validation set. The seed fixes which they are. */
  split(share: number, options: Pick<ShuffleOptions, 'seed'> = {}): [rest: Dataset<T>, heldOut: Dataset<T>] {
    requireOptions(options, 'split');
    const { seed = 0 } = options;
    const source = this.#source;
    if (!isIndexed(source)) throw invalidArgument('split: a stream cannot be split. Split before filter or prefetch.');
    const count = typeof share === 'number' ? Math.round(source.size * share) : Number.NaN;
    if (!(count > 0 && count < source.size)) {
      throw invalidArgument(
        `split: a share of ${describe(share)} must leave some of the ${source.size} elements on each side.`,
      );
    }
    const heldOut = new Set(shuffledKeys(inOrder(source.size).keys(0), seed, 0).slice(0, count));
    // Those of the first epoch, or a shuffle before this would move elements from one side to the other.
    const all = source.keys(0);
    const side = (isHeldOut: boolean): Dataset<T> => {
      const keys = all.filter((_, place) => heldOut.has(place) === isHeldOut);
      return new Dataset({ ...source, size: keys.length, keys: () => keys });
    };
    return [side(false), side(true)];
  }

  /**
   * The elements of one epoch, counted from 0. With seeded shuffles, the same epoch always gives the same elements.
   * `fit` calls this, so that a resumed run sees the batches of an unbroken one, and frees each element after its step.
   */
  async *pass(epoch: number): AsyncGenerator<T> {
    checkCount('pass: the epoch', epoch, 0);
    const elements = elementsOf(this.#source, epoch);
    try {
      for (;;) {
        await yieldIfOverdue();
        // What is buffered on the way must outlive a scope that the consumer opens for one step.
        const { done, value } = await outsideScopes(() => elements.next());
        if (done) return;
        for (const tensor of tensorsIn(value)) currentScope()?.add(tensor);
        yield value;
      }
    } finally {
      await outsideScopes(() => elements.return(undefined));
    }
  }

  /** The next epoch. */
  [Symbol.asyncIterator](): AsyncIterator<T> {
    return this.pass(this.#passes++);
  }
}
