// What a dataset is made of. Sources run outside every scope, and each element belongs to whoever takes it.

/** An element's number, or after `batch` a list of them. */
export type Key = number | readonly Key[];

/** Elements that can be made in any order, so that shuffling and sharding move only their keys. */
export interface Indexed<T> {
  readonly size: number;
  keys(epoch: number): readonly Key[];
  load(key: Key): T | Promise<T>;
  /** Says that `load` also takes a list of keys, and stacks their elements. */
  readonly loadsLists?: boolean;
  /** Says that loads run none of the user's code, so that their order does not matter. */
  readonly loadsInAnyOrder?: boolean;
}

export interface Stream<T> {
  readonly size: number | undefined;
  pass(epoch: number): AsyncIterable<T> | Iterable<T>;
}

export type Source<T> = Indexed<T> | Stream<T>;

export function isIndexed<T>(source: Source<T>): source is Indexed<T> {
  return 'load' in source;
}

export function inOrder(size: number): Pick<Indexed<never>, 'size' | 'keys'> {
  return { size, keys: () => Array.from({ length: size }, (_, key) => key) };
}

export async function* elementsOf<T>(source: Source<T>, epoch: number): AsyncGenerator<T> {
  if (!isIndexed(source)) return yield* source.pass(epoch);
  for (const key of source.keys(epoch)) yield await source.load(key);
}
