// A loop carries only what it changes, so that the rest stays known within it. That is found by lowering the body as
// if nothing changed, and again with what did, until a round brings nothing new.

import { sameValue } from '@haft/backend-graph/internal';
import type { Node } from '@haft/compiler';
import { unimplemented } from '@haft/core/internal';
import { type Callee, restoreState, truthOf } from './branches.js';
import { type ModuleLowering, Region } from './module-lowering.js';
import { countTrips, type Trips } from './trip-count.js';
import {
  conform,
  cover,
  type Form,
  formOf,
  isListForm,
  isSame,
  List,
  type Lowered,
  leavesOf,
  mapLeaves,
  NotStatic,
} from './values.js';

const MOST_UNROLLED = 1000;
/** Besides one for each slot, which a chain of dependencies may need. */
const SPARE_ROUNDS = 8;
const COUNTER = { dtype: 'int32', shape: [] } as const;

export interface Loop {
  readonly cond: Callee;
  readonly body: Callee;
}

/** What has been learnt of one loop variable, or of one variable's value. */
interface Slot {
  readonly form: Form;
  readonly varies: boolean;
  /** For a list: whether its length varies, and by how much an iteration can raise it. */
  readonly lengthVaries: boolean;
  readonly growth: number;
}

/** The slot's form after so many `iterations`, with room for the `total`. */
function formAfter({ form, growth }: Slot, iterations: number, total: number): Form {
  if (!isListForm(form)) return form;
  const capacity = Math.max(form.capacity, form.bound + growth * total);
  return { ...form, capacity, bound: form.bound + growth * iterations };
}

function learn(p: ModuleLowering, slot: Slot, before: Lowered, after: Lowered): Slot {
  const varies = slot.varies || !isSame(p, before, after);
  if (!(before instanceof List && after instanceof List && isListForm(slot.form))) {
    return { ...slot, varies, form: cover(slot.form, formOf(after), "a loop variable's values") };
  }
  return {
    form: cover(slot.form, { ...after.form, bound: 0 }, 'the elements of a list'),
    varies,
    lengthVaries: slot.lengthVaries || !isSame(p, before.length, after.length),
    growth: Math.max(slot.growth, after.form.bound - before.form.bound),
  };
}

/** One attempt at a loop, for what is known of its slots and for a number of iterations that its lists must last. */
class Round {
  readonly test = new Region();
  readonly body = new Region();
  /** What the body has shown. If these are the slots that it was given, the regions are complete. */
  readonly learnt: readonly Slot[];
  readonly isSettled: boolean;
  readonly #start: readonly Lowered[];

  constructor(
    private readonly p: ModuleLowering,
    loop: Loop,
    initial: readonly Lowered[],
    private readonly slots: readonly Slot[],
    private readonly iterations: number,
  ) {
    const forms = slots.map((slot) => formAfter(slot, Math.max(0, iterations - 1), iterations));
    this.#start = initial.map((value, i) => (slots[i].varies ? conform(p, value, forms[i]) : value));
    const enter = (): Lowered[] => this.#replaceCarried((leaf) => p.parameter(leaf));
    const [before, after] = p.within(this.body, () => {
      const values = enter();
      return [values, [...loop.body(restoreState(p, values)), ...p.state]];
    });
    this.learnt = slots.map((slot, i) => learn(p, slot, before[i], after[i]));
    this.isSettled = sameValue(this.learnt, slots);
    if (!this.isSettled) return;

    this.body.results = p.within(this.body, () =>
      this.#carriedIn(after.map((value, i) => conform(p, value, forms[i]))),
    );
    this.test.results = p.within(this.test, () => {
      const args = restoreState(p, enter());
      const { state } = p;
      const condition = truthOf(p, loop.cond(args)[0] as Node);
      if (p.state.some((value, i) => value !== state[i])) {
        throw new NotStatic("a loop's condition assigns a variable, which StableHLO's cannot.");
      }
      return [condition];
    });
  }

  get carried(): Node[] {
    return this.#carriedIn(this.#start);
  }

  /** Adds the loop, and gives the values after it. With a `limit`, it ends after that many iterations. */
  finish(trips: Trips | undefined, limit: number | undefined): Lowered[] {
    const { p, test, body } = this;
    if (limit !== undefined) {
      test.results = p.within(test, () => [p.and(test.results[0], p.less(p.parameter(COUNTER), limit))]);
      body.results = p.within(body, () => [...body.results, p.add(p.parameter(COUNTER), 1)]);
    }
    const counter = limit === undefined ? [] : [p.scalar(0, COUNTER.dtype)];
    const results = p.control('while', [...this.carried, ...counter], [test, body]).map((result, position) => {
      const known = trips?.finals.get(position);
      return known ? p.constant(known) : result;
    });
    return this.#replaceCarried(() => results.shift() as Node).map((value, i) => {
      if (!(value instanceof List) || !this.slots[i].varies) return value;
      const form = formAfter(this.slots[i], this.iterations, this.iterations) as List['form'];
      return new List(form, value.length, value.items);
    });
  }

  #isCarried(slot: number, value: Lowered, position: number): boolean {
    const { varies, lengthVaries } = this.slots[slot];
    return value instanceof List && position === 0 ? lengthVaries : varies;
  }

  #carriedIn(values: readonly Lowered[]): Node[] {
    return values.flatMap((value, slot) => leavesOf(value).filter((_, leaf) => this.#isCarried(slot, value, leaf)));
  }

  #replaceCarried(replace: (leaf: Node) => Node): Lowered[] {
    return this.#start.map((value, slot) => {
      let position = 0;
      return mapLeaves(value, (leaf) => (this.#isCarried(slot, value, position++) ? replace(leaf) : leaf));
    });
  }
}

function rolled(p: ModuleLowering, loop: Loop, args: readonly Lowered[]): Lowered[] {
  const initial = [...args, ...p.state];
  let slots: readonly Slot[] = initial.map((x) => ({ form: formOf(x), varies: false, lengthVaries: false, growth: 0 }));
  let iterations = 1;
  for (let rounds = slots.length + SPARE_ROUNDS; rounds > 0; rounds--) {
    const round = new Round(p, loop, initial, slots, iterations);
    slots = round.learnt;
    if (!round.isSettled) continue;
    const hasLengths = slots.some((slot) => slot.lengthVaries);
    const trips = hasLengths ? countTrips(p, round.carried, round.test, round.body) : undefined;
    const grows = slots.some((slot) => slot.growth > 0);
    const needed = grows ? (trips?.count ?? p.maxIterations) : iterations;
    if (needed === undefined) {
      throw new NotStatic(
        'a loop adds to a list, as it does for its gradient, and how often it runs is not known in advance. ' +
          'StableHLO needs a bound: pass { maxIterations }.',
      );
    }
    if (needed <= iterations) return restoreState(p, round.finish(trips, grows && !trips ? needed : undefined));
    iterations = needed;
  }
  throw new NotStatic('a loop keeps lists within lists that grow without a bound, and StableHLO needs one.');
}

/** Whether the loop goes on, if that is known. */
function holds(p: ModuleLowering, loop: Loop, args: readonly Lowered[]): boolean | undefined {
  const known = p.fixedValue(truthOf(p, loop.cond(args)[0] as Node));
  return known && known.data[0] !== 0;
}

/** Each iteration then has shapes of its own, and constants for its counters. */
function unrolled(p: ModuleLowering, loop: Loop, args: readonly Lowered[], obstacle: NotStatic): Lowered[] {
  let values = [...args];
  for (let count = 0; count <= MOST_UNROLLED; count++) {
    const goesOn = holds(p, loop, values);
    if (goesOn === undefined) throw obstacle;
    if (!goesOn) return values;
    values = loop.body(values);
  }
  throw unimplemented(`${obstacle.message}\nWriting the loop out would take more than ${MOST_UNROLLED} iterations.`);
}

export function lowerLoop(p: ModuleLowering, loop: Loop, args: readonly Lowered[]): Lowered[] {
  const { state } = p;
  // The body of a loop that never runs need not make sense for its arguments.
  if (holds(p, loop, args) === false) return [...args];
  p.state = state;
  try {
    return rolled(p, loop, args);
  } catch (error) {
    if (!(error instanceof NotStatic)) throw error;
    return unrolled(p, loop, args, error);
  }
}
