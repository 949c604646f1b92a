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

/** The options of `SGD`. */
export interface SGDOptions extends OptimizerOptions {
  /** How much of the last move each step repeats. The default is 0. */
  readonly momentum?: number;
  /** Looks one move ahead, as Nesterov does. */
  readonly nesterov?: boolean;
}

/** Gradient descent, with Keras's formula for momentum. The default learning rate is 0.01. */
export class SGD extends Optimizer {
  readonly #momentum: number;
  readonly #nesterov: boolean;

  constructor(options: SGDOptions = {}) {
    checkOptions('SGD', options, [...OPTIMIZER_OPTIONS, 'momentum', 'nesterov']);
    const { learningRate = 0.01, momentum = 0, nesterov = false } = options;
    checkRanges('SGD', { momentum }, 1);
    super({ ...options, learningRate }, momentum === 0 ? [] : ['velocity']);
    this.#momentum = momentum;
    this.#nesterov = nesterov;
  }

  protected updater({ learningRate }: StepState): Update {
    const scalars = scalarsFor([learningRate, this.#momentum]);
    const attrs = { use_nesterov: this.#nesterov };
    return (weights, gradient, [velocity]) => {
      const [rate, momentum] = scalars(weights);
      if (velocity === undefined) rawOp('ResourceApplyGradientDescent', [weights, rate, gradient]);
      else rawOp('ResourceApplyKerasMomentum', [weights, velocity, rate, gradient, momentum], attrs);
    };
  }
}
