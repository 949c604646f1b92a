import { FunctionRunner, RecordedFunction, type Runtime, type RuntimeHandle } from '@haft/backend-graph/internal';
import { type AbstractFunction, cast, type ImmediateExecutionTensorHandle } from '@haft/core';
import type { Steps } from '@haft/ops/internal';
import type { EagerTensorHandle } from './eager-handle.js';
import { OpCache, withOwnIdentities } from './op-cache.js';

/** What an eager context has compiled. The async contexts over it share all of it. */
export class Engine {
  readonly ops: OpCache;
  readonly #runtime: Runtime;
  readonly #runners = new WeakMap<AbstractFunction, FunctionRunner>();

  constructor(parts: Omit<Runtime, 'call'>) {
    this.#runtime = { ...parts, call: (fn, args) => this.#run(fn, args, false) };
    this.ops = new OpCache(this.#runtime);
  }

  /** Borrows the arguments, which have been checked; the results are the caller's. */
  *call(fn: AbstractFunction, args: readonly EagerTensorHandle[]): Steps<EagerTensorHandle[]> {
    return withOwnIdentities((yield* this.#run(fn, args, true)) as EagerTensorHandle[]);
  }

  #run(
    fn: AbstractFunction,
    args: readonly ImmediateExecutionTensorHandle[],
    isOutermost: boolean,
  ): Steps<RuntimeHandle[]> {
    let runner = this.#runners.get(fn);
    if (runner === undefined) {
      runner = new FunctionRunner(this.#runtime, cast(fn, RecordedFunction));
      this.#runners.set(fn, runner);
    }
    return runner.run(args as readonly RuntimeHandle[], isOutermost);
  }
}
