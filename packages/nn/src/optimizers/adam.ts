import { pow, rawOp } from '@haft/tensor';
import { checkOptions } from '@haft/tensor/internal';
import { checkRanges } from '../checks.js';
import {
  OPTIMIZER_OPTIONS,
  Optimizer,
  type OptimizerOptions,
  type StepState,
  scalarsFor,
  type Update,
} from './optimizer.js';

/** The options of `Adam` and `AdamW`. */
export interface AdamOptions extends OptimizerOptions {
  /** How slowly the mean of the gradients forgets. The default is 0.9. */
  readonly beta1?: number;
  /** How slowly the mean of their squares forgets. The default is 0.999. */
  readonly beta2?: number;
  /** Added to the divisor. The default is 1e-7. */
  readonly epsilon?: number;
}

const ADAM_OPTIONS = [...OPTIMIZER_OPTIONS, 'beta1', 'beta2', 'epsilon'] as const;

/** Kingma and Ba's optimizer, with Keras's formula and defaults. The default learning rate is 0.001. */
export class Adam extends Optimizer {
  readonly #constants: readonly [beta1: number, beta2: number, epsilon: number];

  constructor(options: AdamOptions = {}) {
    checkOptions('Adam', options, ADAM_OPTIONS);
    const { learningRate = 1e-3, beta1 = 0.9, beta2 = 0.999, epsilon = 1e-7 } = options;
    super({ ...options, learningRate }, ['m', 'v']);
    checkRanges(new.target.name, { beta1, beta2 }, 1);
    checkRanges(new.target.name, { epsilon });
    this.#constants = [beta1, beta2, epsilon];
  }

  protected updater({ step, learningRate }: StepState): Update {
    const [beta1, beta2] = this.#constants;
    const scalars = scalarsFor([pow(beta1, step), pow(beta2, step), learningRate, ...this.#constants]);
    return (weights, gradient, slots) => rawOp('ResourceApplyAdam', [weights, ...slots, ...scalars(weights), gradient]);
  }
}

/** Adam with Loshchilov and Hutter's decoupled weight decay, by default Keras's 0.004. */
export class AdamW extends Adam {
  constructor(options: AdamOptions = {}) {
    checkOptions('AdamW', options, ADAM_OPTIONS);
    super({ ...options, weightDecay: options.weightDecay ?? 0.004 });
  }
}
