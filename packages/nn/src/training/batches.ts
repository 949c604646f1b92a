// Turns each kind of data that `fit` and `evaluate` take into passes over batches.

import { invalidArgument } from '@haft/core/internal';
import { type Context, random, scope, type Tensor } from '@haft/tensor';
import { describe, isPlainObject, mapTensors, tensorsIn, typeOf } from '@haft/tensor/internal';
import { checkSizes } from '../checks.js';

/** A model's input and its target, each a tensor or a tree of them, with an example in each row. */
export interface Batch<X = Tensor, Y = Tensor> {
  readonly x: X;
  readonly y: Y;
}

export type Sequence<T> = Iterable<T> | AsyncIterable<T>;

/** All examples at once; a `Dataset` or any other sequence of batches; or a function that gives those of an epoch. */
export type Data<X = Tensor, Y = Tensor> =
  Batch<X, Y> | Sequence<Batch<X, Y>> | ((epoch: number) => Sequence<Batch<X, Y>>);

export type AnyBatch = Batch<unknown, unknown>;

export interface Source<T = AnyBatch> {
  /** The number of batches in a pass, where it is known. */
  readonly size: number | undefined;
  /** Whether it can give only one pass. */
  readonly isOneShot: boolean;
  /** Whether batches are made for whoever asks, who then frees them. */
  readonly givesAway: boolean;
  /** Epochs count from 0. */
  pass(epoch: number): Sequence<T>;
}

export interface RowOptions {
  readonly batchSize?: number;
  readonly shuffle?: boolean;
  /** Which rows to use. The default is all. */
  readonly rows?: Int32Array;
}

const DEFAULT_BATCH_SIZE = 32;

export function isSequence(value: unknown): value is Sequence<unknown> {
  return typeof value === 'object' && value !== null && (Symbol.iterator in value || Symbol.asyncIterator in value);
}

export function isBatch(value: unknown): value is AnyBatch {
  return isPlainObject(value) && 'x' in value && 'y' in value;
}

/** The number of examples in a tree of tensors. */
export function rowCount(op: string, tree: unknown): number {
  const tensors = tensorsIn(tree);
  const count = tensors[0]?.shape[0];
  if (count !== undefined && tensors.every(({ shape }) => shape[0] === count)) return count;
  const seen = tensors.map(typeOf).join(', ') || `${describe(tree)}. Make one with tensor()`;
  const hint = tensors.some(({ rank }) => rank === 0) ? ' A dataset of single examples needs batch(size).' : '';
  throw invalidArgument(`${op}: expected tensors with one row for each example, not ${seen}.${hint}`);
}

export function checkBatch(op: string, batch: unknown): AnyBatch {
  if (!isBatch(batch)) {
    const seen = isPlainObject(batch) ? `{ ${Object.keys(batch).join(', ')} }` : describe(batch);
    throw invalidArgument(`${op}: expected { x, y }, the model's input and its target, not ${seen}.`);
  }
  for (const part of ['x', 'y'] as const) {
    if (tensorsIn(batch[part]).length > 0) continue;
    throw invalidArgument(`${op}: ${part} must be a tensor or a tree of them, not ${describe(batch[part])}.`);
  }
  return batch;
}

/** Call it within a scope. */
export function moveTo<T>(tree: T, context: Context | undefined): T {
  return mapTensors(tree, (x) => (context === undefined || x.context === context ? x : x.to(context)));
}

async function permutationOf(count: number, like: unknown, seed?: number): Promise<Int32Array> {
  const order = random.permutation(count, { seed, context: tensorsIn(like)[0].context });
  return order.data().finally(() => order.dispose());
}

/** Cuts a tree of tensors into batches. */
export function rowSource<T>(op: string, tree: T, options: RowOptions): Source<T> {
  const { batchSize = DEFAULT_BATCH_SIZE, shuffle = false } = options;
  checkSizes(op, { batchSize });
  const rows = options.rows ?? new Int32Array(rowCount(op, tree)).map((_, row) => row);
  async function* pass(): AsyncGenerator<T> {
    const order = shuffle ? (await permutationOf(rows.length, tree)).map((place) => rows[place]) : rows;
    for (let start = 0; start < order.length; start += batchSize) {
      const picked = order.subarray(start, start + batchSize);
      yield scope(() => mapTensors(tree, (x) => x.gather(picked)));
    }
  }
  return { size: Math.ceil(rows.length / batchSize), isOneShot: false, givesAway: true, pass };
}

/** A `Dataset` is known by its `pass`, since this package does not import that one. */
export function sequenceSource<T>(data: Sequence<T>): Source<T> {
  const { size, length, pass, next } = data as { size?: number; length?: number; pass?: unknown; next?: unknown };
  const isDataset = typeof pass === 'function';
  return {
    size: size ?? length,
    isOneShot: typeof next === 'function',
    givesAway: isDataset,
    pass: (epoch) => (isDataset ? pass.call(data, epoch) : data),
  };
}

export function sourceOf(op: string, data: unknown, options: RowOptions): Source {
  if (typeof data === 'function') {
    const pass = (epoch: number): Sequence<AnyBatch> => {
      const batches: unknown = data(epoch);
      if (isSequence(batches)) return batches as Sequence<AnyBatch>;
      throw invalidArgument(`${op}: the data function must give an iterable of batches, not ${describe(batches)}.`);
    };
    return { size: undefined, isOneShot: false, givesAway: false, pass };
  }
  if (isSequence(data)) return sequenceSource(data as Sequence<AnyBatch>);
  const { x, y } = checkBatch(op, data);
  return rowSource(op, { x, y }, options);
}

/** Which rows to train on, and which to hold out: a sample that depends only on how many there are. */
export async function splitRows(data: unknown, share: number): Promise<[training: Int32Array, heldOut: Int32Array]> {
  if (!isBatch(data)) {
    throw invalidArgument('fit: validation can be a share only of { x, y } tensors. Give it batches of its own.');
  }
  const count = rowCount('fit', [checkBatch('fit', data).x, data.y]);
  const heldOut = Math.round(count * share);
  if (!(heldOut > 0 && heldOut < count)) {
    throw invalidArgument(`fit: a validation share of ${share} must leave some of the ${count} rows on each side.`);
  }
  const order = await permutationOf(count, data, 0);
  return [order.slice(heldOut).sort(), order.slice(0, heldOut).sort()];
}
