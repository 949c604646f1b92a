import { Embedding, type KeyValueCache, Layer, LayerNorm, scope, type Tensor, TransformerBlock } from 'haft';

export interface Config {
  /** Each character that the model knows, in the order of their ids. */
  readonly alphabet: readonly string[];
  readonly width: number;
  readonly blocks: number;
  /** How many characters the model sees at once. */
  readonly context: number;
}

export const HEAD_SIZE = 32;

/** From ids of shape `[batch, length]` to the logits of the character after each. */
export class CharGpt extends Layer {
  readonly embedding: Embedding;
  readonly blocks: readonly TransformerBlock[];
  readonly norm: LayerNorm;

  constructor(readonly config: Config) {
    super();
    const { alphabet, width, blocks } = config;
    const options = { heads: width / HEAD_SIZE, causal: true, rotary: true };
    this.embedding = new Embedding(alphabet.length, width);
    this.blocks = Array.from({ length: blocks }, () => new TransformerBlock(width, options));
    this.norm = new LayerNorm(width);
  }

  /** With a cache for each block, `ids` continues what was passed before. */
  forward(ids: Tensor, caches: readonly KeyValueCache[] = []): Tensor<'float32'> {
    return scope(() => {
      let x = this.embedding.forward(ids);
      for (const [index, block] of this.blocks.entries()) x = block.forward(x, { cache: caches[index] });
      return this.embedding.logits(this.norm.forward(x));
    });
  }
}
