// Convolutions. Channels come last, and kernels are laid out as in Keras.

import { invalidArgument } from '@haft/core/internal';
import {
  type ConvOptions,
  conv1d,
  conv2d,
  conv2dTranspose,
  depthwiseConv2d,
  type PerAxis,
  scope,
  type Tensor,
} from '@haft/tensor';
import { checkOptions } from '@haft/tensor/internal';
import { checkSizes } from '../checks.js';
import type { Float } from '../module.js';
import { checkInput } from './inputs.js';
import { KERNEL_OPTIONS, KernelLayer, type KernelOptions } from './weights.js';

/** The options of `Conv2DTranspose`, which the other convolutions build on. */
export interface Conv2DTransposeOptions extends KernelOptions, ConvOptions {
  readonly kernelSize: PerAxis;
}

/** The options of `Conv2D`. */
export interface Conv2DOptions extends Conv2DTransposeOptions {
  /** Splits the channels into groups that do not mix. The default is 1. */
  readonly groups?: number;
}

/** The options of `Conv1D`. */
export interface Conv1DOptions extends Omit<Conv2DOptions, 'padding'> {
  /** `'causal'` keeps the future out of each step. */
  readonly padding?: ConvOptions['padding'] | 'causal';
}

/** The options of `DepthwiseConv2D`. */
export interface DepthwiseConv2DOptions extends Conv2DTransposeOptions {
  /** How many output channels each input channel gives. The default is 1. */
  readonly multiplier?: number;
}

const CONV_OPTIONS = ['kernelSize', 'strides', 'padding', 'dilations', ...KERNEL_OPTIONS] as const;

/** The kernel's size along each spatial axis. */
function tapsOf(owner: string, options: Conv1DOptions, spatialRank: number): readonly number[] {
  const { kernelSize, strides = 1, dilations = 1 } = options;
  const perAxis = { kernelSize, strides, dilations };
  checkSizes(owner, perAxis);
  for (const [name, value] of Object.entries(perAxis)) {
    if (typeof value === 'number' || value.length === spatialRank) continue;
    throw invalidArgument(`${owner}: ${name} must be a number or a list of ${spatialRank}, not [${value.join(', ')}].`);
  }
  return typeof kernelSize === 'number' ? new Array(spatialRank).fill(kernelSize) : kernelSize;
}

function groupedShape(
  owner: string,
  [inChannels, outChannels]: readonly number[],
  options: Conv1DOptions,
  spatialRank: number,
): number[] {
  checkOptions(owner, options, [...CONV_OPTIONS, 'groups']);
  const { groups = 1 } = options;
  checkSizes(owner, { inChannels, outChannels, groups });
  if (inChannels % groups !== 0 || outChannels % groups !== 0) {
    throw invalidArgument(`${owner}: ${groups} groups do not divide ${inChannels} and ${outChannels} channels.`);
  }
  return [...tapsOf(owner, options, spatialRank), inChannels / groups, outChannels];
}

function windowOf<Options extends Conv1DOptions>(options: Options): Pick<Options, keyof ConvOptions> {
  return { strides: options.strides, padding: options.padding, dilations: options.dilations };
}

/** A convolution along sequences of shape `[batch, length, inChannels]`. */
export class Conv1D extends KernelLayer {
  readonly #inChannels: number;
  readonly #window: Pick<Conv1DOptions, keyof ConvOptions>;

  constructor(inChannels: number, outChannels: number, options: Conv1DOptions) {
    super('Conv1D', groupedShape('Conv1D', [inChannels, outChannels], options, 1), outChannels, options);
    this.#inChannels = inChannels;
    this.#window = windowOf(options);
  }

  forward(x: Tensor): Float {
    const sequences = checkInput('Conv1D', x, ['batch', 'length', this.#inChannels]);
    return scope(() => this.activate(this.addBias(conv1d(sequences, this.kernel, this.#window))));
  }
}

function checkImages(owner: string, x: Tensor, channels: number): Float {
  return checkInput(owner, x, ['batch', 'height', 'width', channels]);
}

/** A convolution over images of shape `[batch, height, width, inChannels]`. */
export class Conv2D extends KernelLayer {
  readonly #inChannels: number;
  readonly #window: ConvOptions;

  constructor(inChannels: number, outChannels: number, options: Conv2DOptions) {
    super('Conv2D', groupedShape('Conv2D', [inChannels, outChannels], options, 2), outChannels, options);
    this.#inChannels = inChannels;
    this.#window = windowOf(options);
  }

  forward(x: Tensor): Float {
    const images = checkImages('Conv2D', x, this.#inChannels);
    return scope(() => this.activate(this.addBias(conv2d(images, this.kernel, this.#window))));
  }
}

/** Upsamples images by the transpose of a convolution. The kernel is `[height, width, outChannels, inChannels]`. */
export class Conv2DTranspose extends KernelLayer {
  readonly #window: ConvOptions;

  constructor(inChannels: number, outChannels: number, options: Conv2DTransposeOptions) {
    const owner = 'Conv2DTranspose';
    checkOptions(owner, options, CONV_OPTIONS);
    checkSizes(owner, { inChannels, outChannels });
    super(owner, [...tapsOf(owner, options, 2), outChannels, inChannels], outChannels, options);
    this.#window = windowOf(options);
  }

  forward(x: Tensor): Float {
    const images = checkImages('Conv2DTranspose', x, this.kernel.shape[3]);
    return scope(() => this.activate(this.addBias(conv2dTranspose(images, this.kernel, this.#window))));
  }
}

/** Convolves each channel of an image by itself. The kernel is `[height, width, channels, multiplier]`. */
export class DepthwiseConv2D extends KernelLayer {
  readonly #window: ConvOptions;

  constructor(channels: number, options: DepthwiseConv2DOptions) {
    const owner = 'DepthwiseConv2D';
    checkOptions(owner, options, [...CONV_OPTIONS, 'multiplier']);
    const { multiplier = 1 } = options;
    checkSizes(owner, { channels, multiplier });
    super(owner, [...tapsOf(owner, options, 2), channels, multiplier], channels * multiplier, options);
    this.#window = windowOf(options);
  }

  forward(x: Tensor): Float {
    const images = checkImages('DepthwiseConv2D', x, this.kernel.shape[2]);
    return scope(() => this.activate(this.addBias(depthwiseConv2d(images, this.kernel, this.#window))));
  }
}
