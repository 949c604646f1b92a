// Which elementwise work can be applied to a matrix product or a convolution while its result is in cache.

import { storageOf } from '../nodes.js';
import { isElementwise } from '../primitives.js';
import type { Node, Program } from '../program.js';
import type { Task } from './task.js';

function takesEpilogue({ primitive }: Node): boolean {
  return primitive === 'matmul' || primitive === 'conv' || primitive === 'convInputGrad';
}

export interface EpilogueChains {
  /** The elementwise nodes that follow from a product by an unbranched chain, as a bias and then an activation do. */
  readonly members: ReadonlySet<Node>;
  /** Those whose user goes to the chain of a later product, as where a residual branch meets its shortcut. */
  readonly tributaries: ReadonlySet<Node>;
}

export function epilogueChains(program: Program): EpilogueChains {
  const soleUser = new Map<Node, Node | undefined>();
  for (const output of program.outputs) soleUser.set(storageOf(output), undefined);
  for (const node of program.nodes) {
    if (node.primitive === 'reshape') continue;
    for (const value of new Set(node.operands.map(storageOf)))
      soleUser.set(value, soleUser.has(value) ? undefined : node);
  }
  // The position of the latest product that each member follows from.
  const origins = new Map<Node, number>();
  for (const [position, node] of program.nodes.entries()) {
    const origin = takesEpilogue(node) ? position : origins.get(node);
    const user = origin === undefined ? undefined : soleUser.get(node);
    if (origin === undefined || user === undefined || !isElementwise(user.primitive)) continue;
    if (user.dtype === node.dtype) origins.set(user, Math.max(origin, origins.get(user) ?? 0));
  }
  const members = [...origins.keys()];
  const isTributary = (node: Node): boolean => {
    const user = soleUser.get(node);
    return user !== undefined && origins.has(user) && origins.get(user) !== origins.get(node);
  };
  return { members: new Set(members), tributaries: new Set(members.filter(isTributary)) };
}

/** Whether a task's group can work in place on `product`, which nothing else reads. */
function canFollow({ primitive, group }: Task, product: Node, donors: ReadonlyMap<Node, Node>): boolean {
  if (primitive !== undefined || group === undefined || !takesEpilogue(product)) return false;
  const [stored] = group.stores;
  if (group.stores.length > 1 || stored.dtype !== product.dtype) return false;
  // The product would be written over the donor before the epilogue read it. Updating in place is worth more.
  const donor = donors.get(stored);
  return ![...group.loads].some(({ value }) => value === donor);
}

/** Moves each product into the task of its sole reader where it can, and returns the tasks that remain. */
export function attachEpilogues(
  tasks: readonly Task[],
  soleReaders: ReadonlyMap<Node, Task>,
  donors: ReadonlyMap<Node, Node>,
): Task[] {
  const remaining: Task[] = [];
  for (const task of tasks) {
    const product = task.primitive;
    const reader = product && soleReaders.get(product);
    if (product !== undefined && reader !== undefined && canFollow(reader, product, donors)) reader.primitive = product;
    else remaining.push(task);
  }
  return remaining;
}
