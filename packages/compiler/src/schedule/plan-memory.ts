import { byteLength } from '@haft/core/internal';
import type { Node } from '../program.js';
import { type Lifetime, placeLifetimes } from './place.js';
import { canOverwrite, readsOf, type Task, writesOf } from './task.js';

export interface MemoryPlan {
  readonly offsets: ReadonlyMap<Node, number>;
  readonly byteLength: number;
}

/** A value that is written over another continues its lifetime. */
function lifetimesOf(tasks: readonly Task[], outputs: ReadonlySet<Node>): Map<Node, Lifetime> {
  const reads = tasks.map(readsOf);
  const lastReader = new Map<Node, number>();
  for (const [index, values] of reads.entries()) {
    for (const value of values) lastReader.set(value, index);
  }

  const lifetimes = new Map<Node, Lifetime>();
  for (const [index, task] of tasks.entries()) {
    const dying = new Set([...reads[index]].filter((value) => lifetimes.has(value) && lastReader.get(value) === index));
    for (const value of writesOf(task)) {
      const bytes = byteLength(value);
      if (bytes === 0 || outputs.has(value)) continue;
      const reused = [...dying].find((read) => canOverwrite(task, read, value));
      if (reused !== undefined) dying.delete(reused);
      const lifetime = (reused && lifetimes.get(reused)) ?? { bytes, first: index, last: index, offset: 0 };
      lifetime.last = lastReader.get(value) ?? index;
      lifetimes.set(value, lifetime);
    }
  }
  return lifetimes;
}

/** Places every value that the tasks write, but for the `outputs`, in an arena from its task until its last reader. */
export function planMemory(tasks: readonly Task[], outputs: ReadonlySet<Node>): MemoryPlan {
  const lifetimes = lifetimesOf(tasks, outputs);
  const byteLength = placeLifetimes([...new Set(lifetimes.values())]);
  return { offsets: new Map([...lifetimes].map(([value, { offset }]) => [value, offset])), byteLength };
}
