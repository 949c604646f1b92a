// Gathers a program's nodes into tasks, in one walk from its end to its start.
//
// An elementwise node joins the group of its earliest reader, and so is computed at that reader's position. All its
// other readers come later still, so every dependency points forwards and no cycle can form.

import { elementCount } from '@haft/core/internal';
import { append } from '../lookup.js';
import { isEmpty, storageOf } from '../nodes.js';
import { isElementwise } from '../primitives.js';
import type { Node, Program } from '../program.js';
import { forEachInSteps, type Pausable } from '../resumable.js';
import { Accesses } from './access.js';
import { mergeCuts } from './axes.js';
import { attachEpilogues, type EpilogueChains, epilogueChains } from './epilogue.js';
import type { Group, Member, Task } from './task.js';

/** Enough for an optimizer's update, and few enough that a tile of every register stays in the first-level cache. */
const MAX_LOADS = 16;
const MAX_STEPS = 64;

interface Use {
  readonly task: Task;
  /** Whether the task reads each element at its own position and as its own dtype, as it could from a register. */
  readonly isAligned: boolean;
}

/** The earliest task that reads a value, if the value can be handed to it without going through memory. */
function earliestAlignedReader(uses: readonly Use[]): Task | undefined {
  let earliest: Task | undefined;
  for (const { task } of uses) {
    if (earliest === undefined || task.position < earliest.position) earliest = task;
  }
  return uses.every(({ task, isAligned }) => task !== earliest || isAligned) ? earliest : undefined;
}

class Fuser {
  /** Latest first. */
  readonly tasks: Task[] = [];
  /** For each primitive that only one group needs, and needs aligned, that group's task. */
  readonly soleReaders = new Map<Node, Task>();
  readonly #uses = new Map<Node, Use[]>();
  readonly #accesses = new Accesses();
  readonly #outputs: ReadonlySet<Node>;
  readonly #epilogueChains: EpilogueChains;
  readonly #donors: ReadonlyMap<Node, Node>;

  constructor(program: Program, donors: ReadonlyMap<Node, Node>) {
    this.#outputs = new Set(program.outputs.map(storageOf));
    this.#epilogueChains = epilogueChains(program);
    this.#donors = donors;
  }

  /** Every reader of `node` has been visited. */
  visit(node: Node, position: number): void {
    if (node.primitive === 'constant' || node.primitive === 'reshape') return;
    const uses = this.#uses.get(node) ?? [];
    const isOutput = this.#outputs.has(node);
    const hasWork =
      node.primitive === 'check' ? !isEmpty(node.operands[0]) : !isEmpty(node) && (isOutput || uses.length > 0);
    if (!hasWork) return;
    const reader = earliestAlignedReader(uses);
    const escapes = isOutput || uses.some(({ task }) => task !== reader);
    if (isElementwise(node.primitive)) {
      this.#placeElementwise(node, position, reader, escapes);
      return;
    }
    const task = this.#open({ position, primitive: node });
    for (const operand of node.operands) append(this.#uses, storageOf(operand), { task, isAligned: false });
    if (reader !== undefined && !escapes) this.soleReaders.set(node, reader);
  }

  #placeElementwise(node: Node, position: number, reader: Task | undefined, escapes: boolean): void {
    const { operands, cuts } = this.#accesses.ofOperands(node);
    const member = { node, operands };
    let task = reader;
    if (task === undefined || !this.#tryToJoin(task, member, cuts, escapes)) {
      const count = elementCount(node.shape);
      task = this.#open({
        position,
        group: { count, cuts, members: [member], loads: new Set(operands), stores: [node] },
      });
    }
    for (const { value, dtype, walk } of operands) {
      append(this.#uses, value, { task, isAligned: walk === undefined && dtype === value.dtype });
    }
  }

  #tryToJoin({ group }: Task, member: Member, cuts: readonly number[], escapes: boolean): boolean {
    const { node, operands } = member;
    // An epilogue has one store. A node that could end one does so, rather than be the second store of a larger group.
    const endsEpilogue = this.#epilogueChains.members.has(node) && !this.#donors.has(node);
    if (group === undefined || (escapes && endsEpilogue) || this.#epilogueChains.tributaries.has(node)) return false;
    const merged = mergeCuts(group.cuts, cuts);
    if (merged === undefined || !hasRoom(group, member)) return false;
    group.cuts = merged;
    group.members.push(member);
    group.loads.delete(this.#accesses.dense(node));
    for (const operand of operands) group.loads.add(operand);
    if (escapes) group.stores.push(node);
    return true;
  }

  #open(task: Task): Task {
    this.tasks.push(task);
    return task;
  }
}

/** The member takes the place of one load, and brings its own. */
function hasRoom(group: Group, { operands }: Member): boolean {
  const added = new Set(operands.filter((operand) => !group.loads.has(operand)));
  return group.members.length < MAX_STEPS && group.loads.size - 1 + added.size <= MAX_LOADS;
}

/** The tasks of a program, in a valid order. `donors` maps a value to the input that it replaces. */
export function* fuse(program: Program, donors: ReadonlyMap<Node, Node>): Pausable<Task[]> {
  const fuser = new Fuser(program, donors);
  const last = program.nodes.length - 1;
  yield* forEachInSteps(program.nodes.toReversed(), (node, fromEnd) => fuser.visit(node, last - fromEnd));
  return attachEpilogues(fuser.tasks, fuser.soleReaders, donors).reverse();
}
