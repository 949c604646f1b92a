import { Barrier, compileInSteps } from '@haft/compiler/internal';
import { isInteger } from '@haft/core/internal';
import type { Steps } from '@haft/ops/internal';
import { BoundedCache } from './bounded-cache.js';
import { hashValue, mix } from './keys.js';
import { lengthsAt, Plan, repeatedResources, typeKey } from './plan.js';
import type { Runtime, RuntimeHandle } from './runtime.js';
import { type SegmentBody, specialize } from './specialize.js';

/** A segment keeps between this many compiled forms and twice as many. */
const PLANS_PER_SEGMENT = 32;

function union(first: readonly number[], second: readonly number[]): number[] {
  return [...new Set([...first, ...second])];
}

/** Steps that run as one program, compiled when first needed for each set of input types. An eager op is one of these. */
export class Segment {
  /** The positions of the inputs whose values some op has asked for. */
  #keyed: readonly number[] = [];
  #measured: readonly number[] = [];
  readonly #plans = new BoundedCache<Plan>(PLANS_PER_SEGMENT);
  #latest: Plan | undefined;
  /** How many plans it has compiled that write no variable. */
  purePlans = 0;

  constructor(
    private readonly runtime: Runtime,
    readonly body: SegmentBody,
  ) {}

  /** The plan for these inputs, if there is one yet. They have all been computed. */
  cachedPlan(inputs: readonly RuntimeHandle[]): Plan | undefined {
    if (this.#latest?.fits(inputs)) return this.#latest;
    // Any use of the cache may evict the latest plan.
    const cached = this.#plans.get(this.#hash(inputs));
    this.#latest = cached?.fits(inputs) ? cached : undefined;
    return this.#latest;
  }

  /** The plan for these inputs, or the position of a step that cannot be lowered until those before it have run. */
  *planFor(inputs: readonly RuntimeHandle[]): Steps<Plan | number> {
    // While this run waits, another may find that more values are needed.
    for (let known = 0; known < this.#keyed.length + this.#measured.length; ) {
      const positions = [...this.#keyed, ...this.#measured];
      known = positions.length;
      yield new Barrier(positions.map((position) => inputs[position]));
    }
    return this.cachedPlan(inputs) ?? (yield* this.#compile(inputs));
  }

  dispose(): void {
    this.#latest = undefined;
    this.#plans.clear();
  }

  #hash(inputs: readonly RuntimeHandle[]): number {
    let hash = hashValue(repeatedResources(inputs));
    for (const input of inputs) hash = mix(hash, typeKey(input).hash);
    for (const position of this.#keyed) hash = mix(hash, hashValue(inputs[position].hostValue().data));
    return lengthsAt(inputs, this.#measured).reduce(mix, hash);
  }

  /** Other runs may use the segment while this one is paused. */
  *#compile(inputs: readonly RuntimeHandle[]): Steps<Plan | number> {
    for (;;) {
      const keyed = this.#keyed;
      // Lowering may measure any integers.
      yield new Barrier(inputs.filter((input, position) => isInteger(input.dtype) || keyed.includes(position)));
      const outcome = yield* specialize(this.body, inputs, keyed);
      if ('splitAt' in outcome) return outcome.splitAt;
      if ('valuesOf' in outcome) {
        this.#keyed = union(this.#keyed, outcome.valuesOf);
        continue;
      }
      const executable = yield* compileInSteps(outcome.program, this.runtime.device);
      if (outcome.writes.length === 0) this.purePlans++;
      this.#measured = union(this.#measured, outcome.measured);
      this.#latest = new Plan(this.runtime, outcome, executable, inputs, keyed);
      this.#plans.set(this.#hash(inputs), this.#latest);
      return this.#latest;
    }
  }
}
