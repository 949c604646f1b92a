// The objects that the C library refers to by number.

import { invalidArgument, type RefCounted } from '@haft/core/internal';

/** Number 0 stands for no object. */
const objects: (RefCounted | undefined)[] = [undefined];
const freeIds: number[] = [];

/** Takes over the caller's reference, which is the library's from then on. */
export function lend(object: RefCounted): number {
  const id = freeIds.pop() ?? objects.length;
  objects[id] = object;
  return id;
}

/** Only lent. */
export function lookUp<T extends RefCounted>(id: number, type: abstract new (...args: never[]) => T): T {
  const object = objects[id];
  if (object instanceof type) return object;
  throw invalidArgument('An argument is not an object that Haft made, or has been deleted.');
}

/** Puts `object`, whose reference it takes over, in the place of another. */
export function replace(id: number, object: RefCounted): void {
  objects[id]?.unref();
  objects[id] = object;
}

export function drop(id: number): void {
  const object = objects[id];
  if (object === undefined) return;
  objects[id] = undefined;
  freeIds.push(id);
  object.unref();
}
