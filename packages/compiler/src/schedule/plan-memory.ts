import { byteLength } from '@haft/core/internal';
import type { Node } from '../program.js';
import { Arena, type Block } from './arena.js';
import { canOverwrite, readsOf, type Task, writesOf } from './task.js';

export interface MemoryPlan {
  readonly offsets: ReadonlyMap<Node, number>;
  readonly byteLength: number;
}

/** Places every value that the tasks write, but for the `outputs`, in an arena from its task until its last reader. */
export function planMemory(tasks: readonly Task[], outputs: ReadonlySet<Node>): MemoryPlan {
  const reads = tasks.map(readsOf);
  const lastReader = new Map<Node, number>();
  for (const [index, values] of reads.entries()) {
    for (const value of values) lastReader.set(value, index);
  }

  const arena = new Arena();
  const blocks = new Map<Node, Block>();
  const offsets = new Map<Node, number>();
  for (const [index, task] of tasks.entries()) {
    const dying = new Map<Node, Block>();
    for (const value of reads[index]) {
      const block = blocks.get(value);
      if (block !== undefined && lastReader.get(value) === index) dying.set(value, block);
    }
    for (const value of writesOf(task)) {
      const bytes = byteLength(value);
      if (bytes === 0 || outputs.has(value)) continue;
      const reused = [...dying].find(([read]) => canOverwrite(task, read, value));
      if (reused !== undefined) dying.delete(reused[0]);
      const block = reused?.[1] ?? arena.allocate(bytes);
      blocks.set(value, block);
      offsets.set(value, block.offset);
    }
    for (const block of dying.values()) arena.free(block);
  }
  return { offsets, byteLength: arena.byteLength };
}
