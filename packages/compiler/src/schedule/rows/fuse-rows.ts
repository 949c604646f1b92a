// Fuses reductions with the elementwise work and the small products around them. No pattern is looked for: softmax,
// normalisation and attention fuse in any spelling, as do their gradients, because each works row by row.

import { append } from '../../lookup.js';
import { storageOf } from '../../nodes.js';
import type { Node, Program } from '../../program.js';
import { readsOf, type Task } from '../task.js';
import { type Draft, draftOf, writingThrough } from './drafts.js';
import { gatherRuns } from './gather.js';
import { RowTask } from './row-task.js';

interface DraftedRun {
  readonly rows: number;
  readonly drafts: readonly Draft[];
}

type Unit = Task | DraftedRun;

class Linker {
  readonly #outputs: ReadonlySet<Node>;
  readonly #readers = new Map<Node, Unit[]>();
  /** The views that products now write themselves. */
  readonly #writtenViews = new Set<Node>();

  constructor(
    units: readonly Unit[],
    program: Program,
    private readonly donors: ReadonlyMap<Node, Node>,
  ) {
    this.#outputs = new Set(program.outputs.map(storageOf));
    for (const unit of units) {
      const reads = 'drafts' in unit ? unit.drafts.flatMap((draft) => [...draft.reads]) : readsOf(unit);
      for (const value of reads) append(this.#readers, value, unit);
    }
  }

  /** Takes the units in order. A view that the runs have made needless gives no task. */
  taskOf(unit: Unit, position: number): Task | undefined {
    if (!('drafts' in unit)) return this.#isNeedless(unit.primitive) ? undefined : { ...unit, position };
    const drafts = unit.drafts.map((draft) => this.#absorbView(draft));
    const escapes = (value: Node): boolean =>
      this.#outputs.has(value) || (this.#readers.get(value) ?? []).some((reader) => reader !== unit);
    return { position, compound: new RowTask(unit.rows, drafts, escapes) };
  }

  #isNeedless(node: Node | undefined): boolean {
    if (node?.primitive !== 'view') return false;
    return this.#writtenViews.has(node) || !(this.#readers.has(node) || this.#outputs.has(node));
  }

  #absorbView(draft: Draft): Draft {
    const [result] = draft.writes;
    const readers = this.#readers.get(result) ?? [];
    const view = readers.length === 1 && !('drafts' in readers[0]) ? readers[0].primitive : undefined;
    if (view?.primitive !== 'view' || this.#outputs.has(result) || this.donors.has(view)) return draft;
    const absorbed = writingThrough(draft, view);
    if (absorbed !== undefined) this.#writtenViews.add(view);
    return absorbed ?? draft;
  }
}

/** The tasks of a program with some of them replaced by row kernels, in a valid order. */
export function fuseRows(tasks: readonly Task[], program: Program, donors: ReadonlyMap<Node, Node>): readonly Task[] {
  const gathered = gatherRuns(tasks, donors);
  if (!gathered.some((each) => 'roles' in each)) return tasks;
  const units = gathered.map((each) => ('roles' in each ? { rows: each.rows, drafts: each.roles.map(draftOf) } : each));
  const linker = new Linker(units, program, donors);
  return units.map((unit, position) => linker.taskOf(unit, position)).filter((task) => task !== undefined);
}
