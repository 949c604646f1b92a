import { failedPrecondition, invalidArgument, MADE_BY } from '@haft/core/internal';
import {
  type Context,
  type DType,
  scope,
  Tensor,
  tensor,
  Variable,
  type VariableGradsOptions,
  variable,
  variableGrads,
  zerosLike,
} from '@haft/tensor';
import { checkGradient, describe, outsideTrace, typeOf } from '@haft/tensor/internal';
import { checkFunctions, checkRanges } from '../checks.js';
import { loadPart, writeFile } from '../files.js';
import type { Module } from '../module.js';
import { type ClipOptions, clipGradients } from './clipping.js';
import type { Schedule } from './schedules.js';

/** The options that every optimizer takes. */
export interface OptimizerOptions extends ClipOptions {
  /** A number, or a schedule such as `schedules.cosine(…)`. */
  readonly learningRate?: number | Schedule;
  /** Each step first shrinks a variable by this share of the learning rate, apart from its gradient. */
  readonly weightDecay?: number;
  /** Which variables `weightDecay` applies to, such as `(weights) => weights.rank > 1`. The default is all. */
  readonly decays?: (weights: Variable) => boolean;
}

export const OPTIMIZER_OPTIONS = ['learningRate', 'weightDecay', 'decays', 'clipGlobalNorm', 'clipValue'] as const;

/** What every update of one step shares. */
export interface StepState {
  /** Counts from 1. */
  readonly step: Tensor<'float64'>;
  readonly learningRate: Tensor<'float64'>;
}

/** Changes one variable and its slots. */
export type Update = (weights: Variable, gradient: Tensor, slots: readonly Variable[]) => void;

interface Counters {
  readonly steps: Variable<'int64'>;
  /** Unused under a schedule. */
  readonly learningRate: Variable<'float64'>;
}

/** State is made outside any trace, so that it exists once however often a step is traced. */
function createState<V extends Variable>(create: () => V): V {
  return outsideTrace(() => scope(create));
}

/** Gives the scalars in the dtype and context of a variable, converting them once for each dtype. */
export function scalarsFor(scalars: readonly (number | Tensor)[]): (weights: Variable) => Tensor[] {
  const byDType = new Map<DType, Tensor[]>();
  return ({ dtype, context }) => {
    const converted =
      byDType.get(dtype) ??
      scalars.map((each) => (each instanceof Tensor ? each.cast(dtype) : tensor(each, { dtype, context })));
    byDType.set(dtype, converted);
    return converted;
  };
}

/** Changes variables to lower a loss. Its state is made at the first step, and no scope frees it. */
export abstract class Optimizer implements Disposable {
  readonly #options: OptimizerOptions;
  readonly #slotNames: readonly string[];
  readonly #slots = new Map<Variable, Variable[]>();
  #rate: number | Schedule;
  #counters: Counters | undefined;

  /** Each trained variable gets a slot for each of `slotNames`, which starts as zeros. */
  protected constructor(
    options: OptimizerOptions & { readonly learningRate: number | Schedule },
    slotNames: readonly string[],
  ) {
    const { learningRate, weightDecay = 0, decays, clipGlobalNorm, clipValue } = options;
    const owner = new.target.name;
    checkRanges(owner, typeof learningRate === 'function' ? { weightDecay } : { learningRate, weightDecay });
    checkFunctions(owner, { decays }, '(weights) => weights.rank > 1');
    for (const [name, limit] of Object.entries({ clipGlobalNorm, clipValue })) {
      if (limit === undefined || (typeof limit === 'number' && limit > 0)) continue;
      throw invalidArgument(`${owner}: ${name} must be a positive number, not ${describe(limit)}.`);
    }
    this.#options = { ...options };
    this.#rate = learningRate;
    this.#slotNames = slotNames;
  }

  /** @internal */
  get [MADE_BY](): unknown {
    return Tensor;
  }

  /** How many steps it has taken. */
  get steps(): number {
    return outsideTrace(() => Number(this.#counters?.steps.item() ?? 0));
  }

  /** The rate of the next step. */
  get learningRate(): number {
    const rate = this.#rate;
    const context = this.#counters?.steps.context;
    return outsideTrace(() => {
      if (typeof rate === 'number') return this.#counters?.learningRate.item() ?? rate;
      return scope(() => scheduled(rate, tensor(this.steps, { dtype: 'float64', context })).item());
    });
  }

  /** A jitted step sees the new rate without being traced again. */
  set learningRate(value: number) {
    if (typeof this.#rate === 'function') {
      throw failedPrecondition('learningRate: this optimizer follows a schedule, so its rate cannot be set.');
    }
    checkRanges(this.constructor.name, { learningRate: value });
    this.#rate = value;
    outsideTrace(() => this.#counters?.learningRate.assign(value));
  }

  /** The optimizer's own variables, not copies: the step count, the rate, then each trained variable's slots. */
  get variables(): Variable[] {
    return [...Object.values(this.#counters ?? {}), ...[...this.#slots.values()].flat()];
  }

  /**
   * The optimizer's state for `model`, by name: `steps`, `learningRate`, and slots such as `m/layers.0.kernel` for
   * each trainable variable. What does not exist yet is made.
   */
  namedVariables(model: Module): Map<string, Variable> {
    if (typeof model?.namedVariables !== 'function') {
      throw invalidArgument(
        `${this.constructor.name}: expected the model that this optimizer trains, not ${describe(model)}.`,
      );
    }
    const trained = [...model.namedVariables()].filter(([, weights]) => weights.trainable);
    const slots = trained.flatMap(([path, weights]) =>
      this.#slotsOf(weights).map((slot, index) => [`${this.#slotNames[index]}/${path}`, slot] as const),
    );
    return new Map([...Object.entries(this.#countersIn(trained[0]?.[1].context)), ...slots]);
  }

  /** Writes `namedVariables(model)` to a safetensors file. */
  async saveState(path: string | URL, model: Module): Promise<void> {
    await writeFile('saveState', path, 'optimizer', this.namedVariables(model));
  }

  /** Reads what `saveState` wrote, or the optimizer's part of a checkpoint of `fit`. */
  async loadState(path: string | URL, model: Module): Promise<void> {
    await loadPart('loadState', path, 'optimizer', this.namedVariables(model));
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
    if (typeof grads?.[Symbol.iterator] !== 'function') {
      throw invalidArgument(`apply: expected a Map from variables to gradients, not ${describe(grads)}.`);
    }
    const pairs = [...grads];
    for (const pair of pairs) checkUpdate(pair?.[0], pair?.[1]);
    if (pairs.length === 0) return;
    const counters = this.#countersIn(pairs[0][0].context);
    const { weightDecay = 0, decays = () => true } = this.#options;
    scope(() => {
      const taken = counters.steps.cast('float64');
      const learningRate = typeof this.#rate === 'function' ? scheduled(this.#rate, taken) : counters.learningRate;
      const gradients = clipGradients(
        pairs.map(([, gradient]) => gradient),
        this.#options,
      );
      const decay = weightDecay > 0 ? scalarsFor([learningRate.mul(weightDecay)]) : undefined;
      const update = this.updater({ step: taken.add(1), learningRate });
      counters.steps.assignAdd(1);
      for (const [index, [weights]] of pairs.entries()) {
        if (decay !== undefined && decays(weights)) weights.assignSub(weights.mul(decay(weights)[0]));
        update(weights, gradients[index], this.#slotsOf(weights));
      }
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

  /** Gives the function that updates one variable in this step. A scope frees what either makes. */
  protected abstract updater(state: StepState): Update;

  #countersIn(context: Context | undefined): Counters {
    this.#counters ??= {
      steps: createState(() => variable(0n, { name: 'steps', trainable: false, context })),
      learningRate: createState(() => {
        const rate = tensor(typeof this.#rate === 'number' ? this.#rate : 0, { dtype: 'float64', context });
        return variable(rate, { name: 'learningRate', trainable: false });
      }),
    };
    return this.#counters;
  }

  #slotsOf(weights: Variable): Variable[] {
    const create = (slot: string): Variable =>
      createState(() => variable(zerosLike(weights), { name: `${weights.name}.${slot}`, trainable: false }));
    const slots = this.#slots.get(weights) ?? this.#slotNames.map(create);
    this.#slots.set(weights, slots);
    return slots;
  }
}

function scheduled(schedule: Schedule, step: Tensor<'float64'>): Tensor<'float64'> {
  const rate: unknown = schedule(step);
  if (rate instanceof Tensor && rate.rank === 0) return rate.cast('float64');
  throw invalidArgument(
    'learningRate: a schedule takes the step as a tensor and must give a scalar tensor, as (step) => step.add(1).rsqrt() ' +
      `does, not ${rate instanceof Tensor ? typeOf(rate) : describe(rate)}.`,
  );
}

/** Everything is checked before anything changes, so that a bad gradient cannot leave a step half taken. */
function checkUpdate(weights: Variable, gradient: Tensor): void {
  if (!(weights instanceof Variable)) throw invalidArgument(`apply: expected a variable, not ${describe(weights)}.`);
  checkGradient(`apply: '${weights.name}'`, weights, gradient);
}
