import { internalError } from '@haft/core/internal';

/** The entry under a key that a well-formed program guarantees to be there. */
export function lookUp<K, V>(entries: { get(key: K): V | undefined }, key: K): V {
  const value = entries.get(key);
  if (value === undefined) throw internalError('The program uses a node that does not come earlier in it.');
  return value;
}

/** Adds `value` to the list under `key`. */
export function append<K, V>(lists: Map<K, V[]>, key: K, value: V): void {
  const list = lists.get(key);
  if (list === undefined) lists.set(key, [value]);
  else list.push(value);
}
