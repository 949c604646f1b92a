import { scope, type Tensor } from '@haft/tensor';
import { checkOptions } from '@haft/tensor/internal';
import { checkSizes } from '../checks.js';
import type { Float } from '../module.js';
import { asRows, checkInput } from './inputs.js';
import { KERNEL_OPTIONS, KernelLayer, type KernelOptions } from './weights.js';

/** The options of `Dense`. */
export type DenseOptions = KernelOptions;

/** `activation(x · kernel + bias)`, from `[…batch, inputSize]` to `[…batch, outputSize]`. */
export class Dense extends KernelLayer {
  constructor(inputSize: number, outputSize: number, options: DenseOptions = {}) {
    checkSizes('Dense', { inputSize, outputSize });
    checkOptions('Dense', options, KERNEL_OPTIONS);
    super('Dense', [inputSize, outputSize], outputSize, options);
  }

  forward(x: Tensor): Float {
    const [inputSize, outputSize] = this.kernel.shape;
    const input = checkInput('Dense', x, ['…', inputSize]);
    const affine = (rows: Float): Float => this.addBias(rows.matmul(this.kernel));
    return scope(() => this.activate(asRows(input, inputSize, outputSize, affine)));
  }
}
