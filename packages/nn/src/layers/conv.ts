import { type ConvOptions, conv2d, type PerAxis, scope, type Tensor, type Variable } from '@haft/tensor';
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

export interface Conv2DOptions extends WeightedOptions, ConvOptions {
  readonly kernelSize: PerAxis;
}

/** A convolution over images of shape `[batch, height, width, inChannels]`. */
export class Conv2D extends Layer {
  readonly kernel: Variable<'float32'>;
  readonly bias: Variable<'float32'> | undefined;
  readonly #window: ConvOptions;
  readonly #activation: Activation | undefined;

  constructor(inChannels: number, outChannels: number, options: Conv2DOptions) {
    super();
    const { kernelSize, strides, padding, dilations } = options ?? {};
    checkSizes('Conv2D', { inChannels, outChannels, kernelSize });
    const taps = typeof kernelSize === 'number' ? [kernelSize, kernelSize] : kernelSize;
    this.#window = { strides, padding, dilations };
    this.#activation = checkActivation('Conv2D', options);
    this.kernel = createKernel([...taps, inChannels, outChannels], options);
    this.bias = createBias(outChannels, options);
  }

  forward(x: Tensor): Float {
    return scope(() => biasAndActivate(conv2d(x, this.kernel, this.#window), this.bias, this.#activation));
  }
}
