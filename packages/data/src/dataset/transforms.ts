// Sources made from other sources. Each stays indexed if it can.

import { scope } from '@haft/tensor';
import { disposeTensors, mapTensors, tensorsIn } from '@haft/tensor/internal';
import { elementsOf, type Indexed, isIndexed, type Key, type Source } from './source.js';
import { stackElements } from './stack.js';

/** Takes over `element`. The result's tensors are handed out as new references, as the callback may keep its own. */
async function transform<T, U>(element: T, change: (element: T) => U | Promise<U>): Promise<U> {
  try {
    return await scope(async () => {
      const result = await change(element);
      return tensorsIn(result).length === 0 ? result : aliasOf(result);
    });
  } finally {
    disposeTensors(element);
  }
}

/** The same values in tensors that can be disposed on their own. No bytes are copied. */
export function aliasOf<T>(element: T): T {
  return mapTensors(element, (tensor) => (tensor.context === undefined ? tensor : tensor.to(tensor.context)));
}

export function mapped<T, U>(source: Source<T>, change: (element: T) => U | Promise<U>): Source<U> {
  if (isIndexed(source)) {
    return { size: source.size, keys: source.keys, load: async (key) => transform(await source.load(key), change) };
  }
  async function* pass(epoch: number): AsyncGenerator<U> {
    for await (const element of elementsOf(source, epoch)) yield await transform(element, change);
  }
  return { size: source.size, pass };
}

export function filtered<T>(source: Source<T>, keeps: (element: T) => boolean | Promise<boolean>): Source<T> {
  async function* pass(epoch: number): AsyncGenerator<T> {
    for await (const element of elementsOf(source, epoch)) {
      let isKept = false;
      try {
        isKept = await scope(async () => keeps(element));
      } finally {
        if (!isKept) disposeTensors(element);
      }
      if (isKept) yield element;
    }
  }
  return { size: undefined, pass };
}

export function limited<T>(source: Source<T>, count: number): Source<T> {
  if (isIndexed(source)) {
    return { ...source, size: Math.min(source.size, count), keys: (epoch) => source.keys(epoch).slice(0, count) };
  }
  async function* pass(epoch: number): AsyncGenerator<T> {
    let remaining = count;
    for await (const element of remaining === 0 ? [] : elementsOf(source, epoch)) {
      yield element;
      if (--remaining === 0) return;
    }
  }
  return { size: source.size === undefined ? undefined : Math.min(source.size, count), pass };
}

export function sharded<T>(source: Source<T>, count: number, index: number, dropRemainder: boolean): Source<T> {
  const shareOf = (total: number): number =>
    (dropRemainder ? Math.floor(total / count) : Math.ceil((total - index) / count)) || 0;
  if (isIndexed(source)) {
    const size = shareOf(source.size);
    const keys = (epoch: number): Key[] =>
      source
        .keys(epoch)
        .filter((_, place) => place % count === index)
        .slice(0, size);
    return { ...source, size, keys };
  }
  async function* pass(epoch: number): AsyncGenerator<T> {
    // With `dropRemainder`, an element is held until every other shard is known to have one too.
    const held: T[] = [];
    let place = 0;
    try {
      for await (const element of elementsOf(source, epoch)) {
        if (place % count === index) held.push(element);
        else disposeTensors(element);
        if (++place % count === 0 || !dropRemainder) yield* held.splice(0);
      }
    } finally {
      disposeTensors(held);
    }
  }
  return { size: source.size === undefined ? undefined : shareOf(source.size), pass };
}

/** Takes over the elements, and empties their list. */
function batchOf(elements: unknown[]): unknown {
  try {
    return scope(() => stackElements(elements));
  } finally {
    disposeTensors(elements.splice(0));
  }
}

async function loadBatch<T>(source: Indexed<T>, keys: readonly Key[]): Promise<unknown> {
  const elements: T[] = [];
  try {
    if (source.loadsInAnyOrder) {
      const outcomes = await Promise.allSettled(keys.map(async (key) => source.load(key)));
      for (const outcome of outcomes) if (outcome.status === 'fulfilled') elements.push(outcome.value);
      for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
    } else {
      for (const key of keys) elements.push(await source.load(key));
    }
    return batchOf(elements);
  } finally {
    disposeTensors(elements);
  }
}

export function batched<T>(source: Source<T>, batchSize: number, dropRemainder: boolean): Source<unknown> {
  const batchesIn = (total: number): number => (dropRemainder ? Math.floor : Math.ceil)(total / batchSize);
  if (isIndexed(source)) {
    const size = batchesIn(source.size);
    const keys = (epoch: number): Key[] => {
      const all = source.keys(epoch);
      return Array.from({ length: size }, (_, index) => all.slice(index * batchSize, (index + 1) * batchSize));
    };
    return { size, keys, load: (key) => (source.loadsLists ? source.load(key) : loadBatch(source, key as Key[])) };
  }
  async function* pass(epoch: number): AsyncGenerator<unknown> {
    const elements: T[] = [];
    try {
      for await (const element of elementsOf(source, epoch)) {
        if (elements.push(element) === batchSize) yield batchOf(elements);
      }
      if (elements.length > 0 && !dropRemainder) yield batchOf(elements);
    } finally {
      disposeTensors(elements);
    }
  }
  return { size: source.size === undefined ? undefined : batchesIn(source.size), pass };
}

export function prefetched<T>(source: Source<T>, count: number): Source<T> {
  async function* pass(epoch: number): AsyncGenerator<T> {
    // A generator answers its `next` calls one after another, so the order is kept.
    const elements = elementsOf(source, epoch);
    const ahead: Promise<IteratorResult<T>>[] = [];
    try {
      for (;;) {
        while (ahead.length <= count) {
          const next = elements.next();
          // A failure is thrown when its turn comes, and must not count as unhandled before.
          next.catch(() => {});
          ahead.push(next);
        }
        const { done, value } = await (ahead.shift() as Promise<IteratorResult<T>>);
        if (done) return;
        yield value;
      }
    } finally {
      // Not awaited: a source that is waiting for its own input must not hold up a consumer who has had enough.
      for (const next of ahead)
        next.then(
          ({ value }) => disposeTensors(value),
          () => {},
        );
      elements.return(undefined).catch(() => {});
    }
  }
  return { size: source.size, pass };
}
