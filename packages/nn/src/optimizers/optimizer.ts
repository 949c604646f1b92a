import { areCompatible, formatType, invalidArgument } from '@haft/core/internal';
import {
  type Context,
  scope,
  type Tensor,
  tensor,
  Variable,
  type VariableGradsOptions,
  variable,
  variableGrads,
  zerosLike,
} from '@haft/tensor';
import { describe, outsideTrace } from '@haft/tensor/internal';

export interface OptimizerOptions {
  readonly learningRate?: number;
}

/** What every update of one step shares, as float64 scalars. */
export interface StepState {
  /** Counts from 1. */
  readonly step: Tensor<'float64'>;
  readonly learningRate: Tensor<'float64'>;
}

export function checkInRange(name: string, value: number, below = Infinity): number {
  if (typeof value === 'number' && value >= 0 && value < below) return value;
  throw invalidArgument(`${name} must be a number in [0, ${below}), not ${describe(value)}.`);
}

/** State is made outside any trace, so that it exists once however often a step is traced. */
function createState<V extends Variable>(create: () => V): V {
  return outsideTrace(() => scope(create));
}

/** Changes variables to lower a loss. Its state is made at the first step, and no scope frees it. */
export abstract class Optimizer implements Disposable {
  #learningRate: number;
  #counters: { readonly steps: Variable<'int64'>; readonly learningRate: Variable<'float64'> } | undefined;
  readonly #slots = new Map<Variable, Variable[]>();

  protected constructor(
    learningRate: number,
    /** Each variable gets one slot for each name, which starts as zeros. */
    private readonly slotNames: readonly string[],
  ) {
    this.#learningRate = checkInRange('learningRate', learningRate);
  }

  get learningRate(): number {
    return this.#learningRate;
  }

  /** A jitted step sees the new rate without being traced again. */
  set learningRate(value: number) {
    this.#learningRate = checkInRange('learningRate', value);
    outsideTrace(() => this.#counters?.learningRate.assign(value));
  }

  /** The optimizer's own variables, not copies: the step count, the rate, then each trained variable's slots. */
  get variables(): Variable[] {
    return [...Object.values(this.#counters ?? {}), ...[...this.#slots.values()].flat()];
  }

  /** Takes one step against the gradient of `loss`, by every trainable variable that it reads. Returns the loss. */
  minimize<Y extends Tensor>(loss: () => Y, options?: VariableGradsOptions): Y {
    const { value, grads } = variableGrads(loss, options);
    try {
      if (grads.size === 0) {
        throw invalidArgument('minimize: the loss depends on no trainable variable. Compute it inside the callback.');
      }
      this.apply(grads);
      return value;
    } finally {
      for (const gradient of grads.values()) gradient.dispose();
    }
  }

  /** Takes one step with the given gradients. */
  apply(grads: Iterable<readonly [Variable, Tensor]>): void {
    const pairs = [...grads];
    for (const [weights, gradient] of pairs) checkGradient(weights, gradient);
    if (pairs.length === 0) return;
    const { steps, learningRate } = this.#countersIn(pairs[0][0].context);
    scope(() => {
      const update = this.updater({ step: steps.assignAdd(1).cast('float64'), learningRate });
      for (const [weights, gradient] of pairs) update(weights, gradient, this.#slotsOf(weights));
    });
  }

  /** Frees the state. A later step starts afresh. */
  dispose(): void {
    for (const each of this.variables) each.dispose();
    this.#counters = undefined;
    this.#slots.clear();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** Gives the function that updates one variable and its slots in this step. */
  protected abstract updater(
    state: StepState,
  ): (weights: Variable, gradient: Tensor, slots: readonly Variable[]) => void;

  #countersIn(context: Context | undefined): { steps: Variable<'int64'>; learningRate: Variable<'float64'> } {
    this.#counters ??= {
      steps: createState(() => variable(0n, { name: 'steps', trainable: false, context })),
      learningRate: createState(() => {
        const rate = tensor(this.#learningRate, { dtype: 'float64', context });
        return variable(rate, { name: 'learningRate', trainable: false });
      }),
    };
    return this.#counters;
  }

  #slotsOf(weights: Variable): Variable[] {
    const create = (slot: string): Variable =>
      createState(() => variable(zerosLike(weights), { name: `${weights.name}.${slot}`, trainable: false }));
    const slots = this.#slots.get(weights) ?? this.slotNames.map(create);
    this.#slots.set(weights, slots);
    return slots;
  }
}

/** Everything is checked before anything changes, so that a bad gradient cannot leave a step half taken. */
function checkGradient(weights: Variable, gradient: Tensor): void {
  if (!(weights instanceof Variable)) throw invalidArgument(`apply: expected a variable, not ${describe(weights)}.`);
  const [expected, actual] = [weights, gradient].map((x) => ({ dtype: x.dtype, shape: x.partialShape }));
  if (actual.dtype === expected.dtype && areCompatible(actual.shape, expected.shape)) return;
  throw invalidArgument(
    `apply: '${weights.name}' is ${formatType(expected)}, but its gradient is ${formatType(actual)}.`,
  );
}
