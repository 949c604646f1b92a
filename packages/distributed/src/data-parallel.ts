import { invalidArgument } from '@haft/core/internal';
import { Module, Optimizer, type ParallelOptimizer } from '@haft/nn';
import { type Tensor, Variable, type VariableGradsOptions, variableGrads } from '@haft/tensor';
import { describe, disposeTensors } from '@haft/tensor/internal';
import { World } from './world.js';

function listOf<T>(values: Iterable<T>, isValid: (value: T) => boolean, expectation: string): T[] {
  const list = typeof values?.[Symbol.iterator] === 'function' ? [...values] : undefined;
  if (list?.every(isValid)) return list;
  throw invalidArgument(`${expectation}, not ${describe(values)}.`);
}

/**
 * Makes an optimizer step by the mean of all ranks' gradients, from rank 0's weights. Give it to `fit` as the
 * optimizer, or await its `minimize` or `apply` in a loop of your own.
 */
export class DataParallel<O extends Optimizer = Optimizer> implements ParallelOptimizer {
  readonly #world: World;
  /** The variables that are known to be equal on all ranks. */
  readonly #shared = new WeakSet<Variable>();

  constructor(
    readonly optimizer: O,
    world: World,
  ) {
    if (!(optimizer instanceof Optimizer)) {
      throw invalidArgument(`DataParallel: expected an optimizer such as new Adam(), not ${describe(optimizer)}.`);
    }
    if (!(world instanceof World)) {
      throw invalidArgument(`DataParallel: expected the world that 'await init()' gives, not ${describe(world)}.`);
    }
    this.#world = world;
  }

  get rank(): number {
    return this.#world.rank;
  }

  average(tensors: readonly Tensor[]): Promise<Tensor[]> {
    return this.#world.allReduce(tensors, { op: 'mean' });
  }

  broadcast(tensors: readonly Tensor[]): Promise<Tensor[]> {
    return this.#world.broadcast(tensors);
  }

  /** Gives the variables, or all those of a model, the values that they have on rank 0. */
  async synchronize(weights: Module | Iterable<Variable>): Promise<void> {
    const variables = listOf(
      weights instanceof Module ? weights.namedVariables().values() : weights,
      (each) => each instanceof Variable,
      'synchronize: expected a model or a list of variables',
    );
    const values = await this.broadcast(variables);
    try {
      for (const [index, each] of variables.entries()) {
        each.assign(values[index]);
        this.#shared.add(each);
      }
    } finally {
      disposeTensors(values);
    }
  }

  /**
   * Takes one step, and gives this rank's loss. If `loss` reads a variable that has not been synchronized, that is done
   * first and `loss` is called again.
   */
  async minimize<Y extends Tensor>(loss: () => Y, options?: VariableGradsOptions): Promise<Y> {
    const { value, grads } = variableGrads(loss, options);
    try {
      if (grads.size === 0) {
        throw invalidArgument('minimize: the loss depends on no trainable variable. Compute it inside the callback.');
      }
      if (await this.#synchronizeNew([...grads.keys()])) {
        value.dispose();
        return await this.minimize(loss, options);
      }
      await this.apply(grads);
      return value;
    } catch (error) {
      value.dispose();
      throw error;
    } finally {
      disposeTensors(grads);
    }
  }

  /** Takes one step with the mean of the ranks' gradients, after synchronizing any variable that has not been. */
  async apply(grads: Iterable<readonly [Variable, Tensor]>): Promise<void> {
    const pairs = listOf(
      grads,
      (pair) => pair?.[0] instanceof Variable,
      'apply: expected a Map from variables to gradients',
    );
    const means = await this.average(pairs.map(([, gradient]) => gradient));
    try {
      await this.#synchronizeNew(pairs.map(([weights]) => weights));
      this.optimizer.apply(pairs.map(([weights], index) => [weights, means[index]]));
    } finally {
      disposeTensors(means);
    }
  }

  /** Tells whether there were any. */
  async #synchronizeNew(variables: readonly Variable[]): Promise<boolean> {
    const fresh = variables.filter((each) => !this.#shared.has(each));
    if (this.#world.size === 1 || fresh.length === 0) return false;
    await this.synchronize(fresh);
    return true;
  }
}
