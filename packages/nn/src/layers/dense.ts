import { matmul, scope, type Tensor, type Variable } from '@haft/tensor';
import { type Float, Layer } from '../module.js';
import {
  type Activation,
  biasAndActivate,
  checkActivation,
  checkSizes,
  createBias,
  createKernel,
  type WeightedOptions,
} from './weights.js';

export type DenseOptions = WeightedOptions;

/** `activation(x · kernel + bias)`, from `[…batch, inputSize]` to `[…batch, outputSize]`. */
export class Dense extends Layer {
  readonly kernel: Variable<'float32'>;
  readonly bias: Variable<'float32'> | undefined;
  readonly #activation: Activation | undefined;

  constructor(inputSize: number, outputSize: number, options: DenseOptions = {}) {
    super();
    checkSizes('Dense', { inputSize, outputSize });
    this.#activation = checkActivation('Dense', options);
    this.kernel = createKernel([inputSize, outputSize], options);
    this.bias = createBias(outputSize, options);
  }

  forward(x: Tensor): Float {
    return scope(() => biasAndActivate(matmul(x, this.kernel), this.bias, this.#activation));
  }
}
