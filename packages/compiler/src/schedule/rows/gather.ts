// Gathers the tasks around each reduction into a run of stages.
//
// A run starts with the tasks that lead up to its reduction. It then takes in the tasks that follow, for as long as they
// need only one row of its values at a time. Any other task moves before the run if it can, and otherwise after it.

import type { Node } from '../../program.js';
import { readsOf, type Task, writesOf } from '../task.js';
import { type Role, rolesOf, rowsOfReduction, writesRows } from './roles.js';

/** How far a run looks for tasks. Fixed limits keep the time linear in the size of the program. */
const LOOK_BACK = 8;
const LOOK_AHEAD = 48;
const MAX_PASSED_OVER = 6;

export interface Run {
  readonly rows: number;
  readonly roles: readonly Role[];
}

/** A product and its epilogue are stages of their own. */
function partsOf(task: Task): Task[] {
  const { position, primitive, group } = task;
  if (primitive === undefined || group === undefined) return [task];
  return [
    { position, primitive },
    { position, group },
  ];
}

function isCheck({ primitive }: Task): boolean {
  return primitive?.primitive === 'check';
}

class RunBuilder implements Run {
  readonly roles: Role[] = [];
  readonly before: Task[] = [];
  readonly after: Task[] = [];
  /** Each value that the stages write, and whether later stages can read it by rows. */
  readonly #written = new Map<Node, boolean>();
  readonly #readByRows = new Set<Node>();
  readonly #writtenAfter = new Set<Node>();
  #batch: number | undefined;

  constructor(
    readonly rows: number,
    private readonly donors: ReadonlyMap<Node, Node>,
  ) {}

  /** Returns whether the task joined the run. Unless it `isWanted`, it must share some rows with the run for that. */
  place(task: Task, isWanted: boolean): boolean {
    const [first, epilogue] = partsOf(task);
    const role = writesOf(task).some((value) => this.donors.has(value)) ? undefined : this.#roleFor(first, isWanted);
    if (role === undefined) {
      this.#passOver(task);
      return false;
    }
    this.roles.push(role);
    if (first.primitive?.primitive === 'matmul') this.#batch = first.primitive.shape[0];
    for (const value of role.rowReads) this.#readByRows.add(value);
    for (const value of writesOf(first)) this.#written.set(value, writesRows(role));
    if (epilogue !== undefined) this.place(epilogue, false);
    return true;
  }

  #roleFor(task: Task, isWanted: boolean): Role | undefined {
    const { primitive: node } = task;
    if (node?.primitive === 'matmul' && node.shape[0] !== (this.#batch ?? node.shape[0])) return undefined;
    const roles = rolesOf(task, this.rows);
    const reads = roles.length === 0 ? [] : [...readsOf(task)];
    if (reads.some((value) => this.#writtenAfter.has(value))) return undefined;
    const fromRun = reads.filter((value) => this.#written.has(value));
    return roles.find(({ rowReads }) => {
      if (fromRun.length > 0) return fromRun.every((value) => rowReads.has(value) && this.#written.get(value));
      return isWanted || reads.some((value) => rowReads.has(value) && this.#readByRows.has(value));
    });
  }

  #passOver(task: Task): void {
    // Checks keep their order, and a reduction waits for the chance to have a run of its own.
    const mustWait =
      [...readsOf(task)].some((value) => this.#written.has(value) || this.#writtenAfter.has(value)) ||
      (isCheck(task) && this.after.some(isCheck)) ||
      rowsOfReduction(task) !== undefined;
    (mustWait ? this.after : this.before).push(task);
    if (mustWait) for (const value of writesOf(task)) this.#writtenAfter.add(value);
  }
}

/** Those of the `earlier` tasks that make, row by row, what the reduction reads. In order, and ending with itself. */
function leadingUpTo(reduction: Task, rows: number, earlier: readonly Task[]): Task[] {
  const chain = [reduction];
  const needed = readsOf(reduction);
  for (const task of earlier.toReversed()) {
    if (!writesOf(task).some((value) => needed.has(value))) continue;
    const roles = partsOf(task).map((part) => rolesOf(part, rows).find(writesRows));
    if (!roles.every((role) => role !== undefined)) continue;
    chain.unshift(task);
    for (const { rowReads } of roles) for (const value of rowReads) needed.add(value);
  }
  return chain;
}

class Gatherer {
  readonly done: (Task | Run)[] = [];
  /** The next task is the last. */
  readonly #pending: Task[];

  constructor(
    tasks: readonly Task[],
    private readonly donors: ReadonlyMap<Node, Node>,
  ) {
    this.#pending = tasks.toReversed();
  }

  gather(): void {
    for (let task = this.#pending.pop(); task !== undefined; task = this.#pending.pop()) {
      const rows = rowsOfReduction(task);
      if (rows === undefined || !this.#tryRunAround(task, rows)) this.done.push(task);
    }
  }

  #tryRunAround(reduction: Task, rows: number): boolean {
    const recent = this.done.slice(-LOOK_BACK);
    const earlier = recent.slice(recent.findLastIndex((each) => 'roles' in each) + 1) as Task[];
    const chain = leadingUpTo(reduction, rows, earlier);
    const retaken = chain.length > 1 ? earlier.slice(earlier.indexOf(chain[0])) : [];
    const run = new RunBuilder(rows, this.donors);
    for (const task of retaken) run.place(task, chain.includes(task));
    if (!run.place(reduction, true)) return false;

    // What comes after the last task to join stays where it is, for the next run to find.
    let kept = { taken: 0, before: run.before.length, after: run.after.length };
    for (const [index, task] of this.#pending.slice(-LOOK_AHEAD).reverse().entries()) {
      if (index - kept.taken === MAX_PASSED_OVER) break;
      if (run.place(task, false)) kept = { taken: index + 1, before: run.before.length, after: run.after.length };
    }
    if (run.roles.length < 2) return false;
    const [before, after] = [run.before.slice(0, kept.before), run.after.slice(0, kept.after)];
    this.done.splice(this.done.length - retaken.length, retaken.length, ...before, { rows, roles: run.roles });
    this.#pending.splice(this.#pending.length - kept.taken, kept.taken, ...after.reverse());
    return true;
  }
}

/** The tasks, some of them gathered into runs, in a valid order. A task that could update in place is left alone. */
export function gatherRuns(tasks: readonly Task[], donors: ReadonlyMap<Node, Node>): (Task | Run)[] {
  const gatherer = new Gatherer(tasks, donors);
  gatherer.gather();
  return gatherer.done;
}
