// Layers that bring the features in the last axis to a common scale.

import { invalidArgument } from '@haft/core/internal';
import { batchNorm, isFinite as isFiniteTensor, layerNorm, ones, scope, type Tensor, where, zeros } from '@haft/tensor';
import { checkOptions, typeOf } from '@haft/tensor/internal';
import { checkRanges, checkSizes } from '../checks.js';
import { type Float, Layer } from '../module.js';
import { checkInput } from './inputs.js';
import { createWeights, type LayerOptions, type Weights } from './weights.js';

/** The options of `LayerNorm` and `RMSNorm`. */
export interface NormLayerOptions extends LayerOptions {
  /** Is added to the variance. The default is Keras's: 0.001, and 1e-6 for `RMSNorm`. */
  readonly epsilon?: number;
}

/** The options of `BatchNorm`. */
export interface BatchNormLayerOptions extends NormLayerOptions {
  /** How much of the running statistics each step keeps. The default is 0.9. */
  readonly momentum?: number;
}

function checkedEpsilon(owner: string, size: number, options: NormLayerOptions, byDefault: number): number {
  const { epsilon = byDefault } = options;
  checkSizes(owner, { size });
  checkRanges(owner, { epsilon });
  return epsilon;
}

function leadingAxes({ rank }: Tensor): number[] {
  return Array.from({ length: rank - 1 }, (_, axis) => axis);
}

/** Normalises each example over its last axis, then scales and shifts it. */
export class LayerNorm extends Layer {
  readonly scale: Weights;
  readonly offset: Weights;
  readonly #epsilon: number;

  constructor(size: number, options: NormLayerOptions = {}) {
    super();
    checkOptions('LayerNorm', options, ['epsilon', 'context']);
    this.#epsilon = checkedEpsilon('LayerNorm', size, options, 1e-3);
    this.scale = createWeights('scale', [size], ones, options);
    this.offset = createWeights('offset', [size], zeros, options);
  }

  forward(x: Tensor): Float {
    const { scale, offset } = this;
    return layerNorm(checkInput('LayerNorm', x, ['…', scale.size]), { scale, offset, epsilon: this.#epsilon });
  }
}

/** Divides each example by the root of its mean square over the last axis, then scales it. */
export class RMSNorm extends Layer {
  readonly scale: Weights;
  readonly #epsilon: number;

  constructor(size: number, options: NormLayerOptions = {}) {
    super();
    checkOptions('RMSNorm', options, ['epsilon', 'context']);
    this.#epsilon = checkedEpsilon('RMSNorm', size, options, 1e-6);
    this.scale = createWeights('scale', [size], ones, options);
  }

  forward(x: Tensor): Float {
    const input = checkInput('RMSNorm', x, ['…', this.scale.size]);
    return scope(() => {
      const meanSquare = input.square().mean(-1, { keepDims: true });
      return input.mul(meanSquare.add(this.#epsilon).rsqrt()).mul(this.scale);
    });
  }
}

/**
 * Normalises each channel over all other axes. In training it uses the batch's statistics and updates its running
 * ones. In eval mode, or when frozen, it uses the running ones.
 */
export class BatchNorm extends Layer {
  readonly scale: Weights;
  readonly offset: Weights;
  readonly mean: Weights;
  readonly variance: Weights;
  readonly #epsilon: number;
  readonly #momentum: number;

  constructor(channels: number, options: BatchNormLayerOptions = {}) {
    super();
    checkOptions('BatchNorm', options, ['epsilon', 'momentum', 'context']);
    const { momentum = 0.9, context } = options;
    checkRanges('BatchNorm', { momentum }, 1);
    this.#momentum = momentum;
    this.#epsilon = checkedEpsilon('BatchNorm', channels, options, 1e-3);
    this.scale = createWeights('scale', [channels], ones, options);
    this.offset = createWeights('offset', [channels], zeros, options);
    this.mean = createWeights('mean', [channels], zeros, { context, trainable: false });
    this.variance = createWeights('variance', [channels], ones, { context, trainable: false });
  }

  forward(x: Tensor): Float {
    const { scale, offset } = this;
    const input = checkInput('BatchNorm', x, ['…', 'batch', scale.size]);
    return scope(() => {
      const { mean, variance } = this.training && scale.trainable ? this.#observe(input) : this;
      return batchNorm(input, { mean, variance, scale, offset, epsilon: this.#epsilon });
    });
  }

  #observe(x: Float): { mean: Float; variance: Float } {
    const mean = x.mean(leadingAxes(x));
    const variance = x.squaredDifference(mean).mean(leadingAxes(x));
    this.mean.assignAdd(mean.sub(this.mean).mul(1 - this.#momentum));
    this.variance.assignAdd(variance.sub(this.variance).mul(1 - this.#momentum));
    return { mean, variance };
  }
}

/** Shifts and scales each feature by fixed amounts, which `adapt` takes from data and which are saved with the model. */
export class Standardize extends Layer {
  readonly mean: Weights;
  readonly deviation: Weights;

  constructor(size: number, options: LayerOptions = {}) {
    super();
    checkSizes('Standardize', { size });
    checkOptions('Standardize', options, ['context']);
    this.mean = createWeights('mean', [size], zeros, { ...options, trainable: false });
    this.deviation = createWeights('deviation', [size], ones, { ...options, trainable: false });
  }

  /** From now on, each feature of `examples` comes out with a mean of 0 and a deviation of 1. A constant one is only shifted. */
  adapt(examples: Tensor): this {
    const input = checkInput('Standardize', examples, ['…', 'batch', this.mean.size]);
    scope(() => {
      const wide = input.cast('float64');
      const mean = wide.mean(leadingAxes(wide));
      const feature = isFiniteTensor(mean).dataSync().indexOf(0);
      if (feature >= 0) {
        const cause = input.size === 0 ? 'is empty' : `has NaN or an infinity in feature ${feature}`;
        throw invalidArgument(
          `Standardize: the ${typeOf(input)} to adapt to ${cause}. Fill in or drop missing values.`,
        );
      }
      const deviation = wide.squaredDifference(mean).mean(leadingAxes(wide)).sqrt().cast('float32');
      const isConstant = input.max(leadingAxes(input)).equal(input.min(leadingAxes(input)));
      this.mean.assign(mean.cast('float32'));
      this.deviation.assign(where(isConstant, 1, deviation));
    });
    return this;
  }

  forward(x: Tensor): Float {
    const input = checkInput('Standardize', x, ['…', this.mean.size]);
    return scope(() => input.sub(this.mean).div(this.deviation));
  }
}
