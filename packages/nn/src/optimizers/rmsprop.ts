import { rawOp } from '@haft/tensor';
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

/** The options of `RMSprop`. */
export interface RMSpropOptions extends OptimizerOptions {
  /** How slowly the mean of the squared gradients forgets. The default is 0.9. */
  readonly rho?: number;
  /** How much of the last move each step repeats. The default is 0. */
  readonly momentum?: number;
  /** Added under the root. The default is 1e-7. */
  readonly epsilon?: number;
  /** Divides by the deviation of the gradients, instead of the root of their mean square. */
  readonly centered?: boolean;
}

/** Hinton's optimizer, with Keras's formula and defaults. The default learning rate is 0.001. */
export class RMSprop extends Optimizer {
  readonly #constants: readonly number[];
  readonly #op: string;

  constructor(options: RMSpropOptions = {}) {
    checkOptions('RMSprop', options, [...OPTIMIZER_OPTIONS, 'rho', 'momentum', 'epsilon', 'centered']);
    const { learningRate = 1e-3, rho = 0.9, momentum = 0, epsilon = 1e-7, centered = false } = options;
    checkRanges('RMSprop', { rho, momentum }, 1);
    checkRanges('RMSprop', { epsilon });
    super({ ...options, learningRate }, [...(centered ? ['mean'] : []), 'meanSquare', 'velocity']);
    this.#constants = [rho, momentum, epsilon];
    this.#op = centered ? 'ResourceApplyCenteredRMSProp' : 'ResourceApplyRMSProp';
  }

  protected updater({ learningRate }: StepState): Update {
    const scalars = scalarsFor([learningRate, ...this.#constants]);
    return (weights, gradient, slots) => rawOp(this.#op, [weights, ...slots, ...scalars(weights), gradient]);
  }
}
