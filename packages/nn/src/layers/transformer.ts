import { gelu, scope, type Tensor } from '@haft/tensor';
import { checkOptions } from '@haft/tensor/internal';
import { checkSizes } from '../checks.js';
import { type Float, Layer } from '../module.js';
import {
  ATTENTION_OPTIONS,
  type AttentionCallOptions,
  type AttentionOptions,
  MultiHeadAttention,
} from './attention.js';
import { Dense } from './dense.js';
import { Dropout } from './dropout.js';
import { LayerNorm } from './normalization.js';
import type { Activation } from './weights.js';

/** The options of `TransformerBlock`. */
export interface TransformerBlockOptions extends Omit<AttentionOptions, 'sourceWidth'> {
  /** The width of the feed-forward part. The default is `4 * width`. */
  readonly hiddenSize?: number;
  /** The default is `gelu`. */
  readonly activation?: Activation;
  /** Of the two layer norms. The default is 1e-5. */
  readonly epsilon?: number;
}

/**
 * Self-attention and a feed-forward network, each after a layer norm and added to its input, as in GPT-2. `dropout`
 * applies to the attention weights and to both results.
 */
export class TransformerBlock extends Layer {
  readonly attentionNorm: LayerNorm;
  readonly attention: MultiHeadAttention;
  readonly feedForwardNorm: LayerNorm;
  readonly expand: Dense;
  readonly contract: Dense;
  readonly dropout: Dropout;

  constructor(width: number, options: TransformerBlockOptions) {
    super();
    checkOptions('TransformerBlock', options, [...ATTENTION_OPTIONS, 'hiddenSize', 'activation', 'epsilon']);
    checkSizes('TransformerBlock', { width });
    const { hiddenSize = 4 * width, activation = gelu, epsilon = 1e-5, ...attention } = options;
    const { useBias, kernelInitializer, context, dropout = 0 } = attention;
    this.attention = new MultiHeadAttention(width, attention);
    this.attentionNorm = new LayerNorm(width, { epsilon, context });
    this.feedForwardNorm = new LayerNorm(width, { epsilon, context });
    this.expand = new Dense(width, hiddenSize, { activation, useBias, kernelInitializer, context });
    this.contract = new Dense(hiddenSize, width, { useBias, kernelInitializer, context });
    this.dropout = new Dropout(dropout);
  }

  /** A cache comes from `block.attention.createCache`. */
  forward(x: Tensor, options: Omit<AttentionCallOptions, 'source'> = {}): Float {
    return scope(() => {
      const attended = this.attention.forward(this.attentionNorm.forward(x), options);
      const mixed = this.dropout.forward(attended).add(x as Float);
      const expanded = this.expand.forward(this.feedForwardNorm.forward(mixed));
      return this.dropout.forward(this.contract.forward(expanded)).add(mixed);
    });
  }
}
