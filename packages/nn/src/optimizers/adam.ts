import { type DType, pow, rawOp, type Tensor, tensor, type Variable } from '@haft/tensor';
import { checkInRange, Optimizer, type OptimizerOptions, type StepState } from './optimizer.js';

export interface AdamOptions extends OptimizerOptions {
  /** How slowly the mean of the gradients forgets. The default is 0.9. */
  readonly beta1?: number;
  /** How slowly the mean of their squares forgets. The default is 0.999. */
  readonly beta2?: number;
  /** Added to the divisor. The default is 1e-7. */
  readonly epsilon?: number;
}

/** Kingma and Ba's optimizer, with Keras's formula and defaults. The default learning rate is 0.001. */
export class Adam extends Optimizer {
  readonly #beta1: number;
  readonly #beta2: number;
  readonly #epsilon: number;

  constructor({ learningRate = 1e-3, beta1 = 0.9, beta2 = 0.999, epsilon = 1e-7 }: AdamOptions = {}) {
    super(learningRate, ['m', 'v']);
    this.#beta1 = checkInRange('beta1', beta1, 1);
    this.#beta2 = checkInRange('beta2', beta2, 1);
    this.#epsilon = checkInRange('epsilon', epsilon);
  }

  protected updater({
    step,
    learningRate,
  }: StepState): (weights: Variable, gradient: Tensor, slots: readonly Variable[]) => void {
    const { context } = learningRate;
    const constants = [this.#beta1, this.#beta2, this.#epsilon].map((value) =>
      tensor(value, { dtype: 'float64', context }),
    );
    const scalars = [pow(constants[0], step), pow(constants[1], step), learningRate, ...constants];
    const byDType = new Map<DType, Tensor[]>();
    return (weights, gradient, slots) => {
      const converted = byDType.get(weights.dtype) ?? scalars.map((scalar) => scalar.cast(weights.dtype));
      byDType.set(weights.dtype, converted);
      rawOp('ResourceApplyAdam', [weights, ...slots, ...converted, gradient]);
    };
  }
}
