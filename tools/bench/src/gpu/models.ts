// The architectures of peers/torch_models.py, from Haft's layers. ResNet-50's SavedModel is too large to carry to a GPU.

import {
  Conv2D,
  Dense,
  Embedding,
  GlobalAvgPool,
  Layer,
  LayerNorm,
  MaxPool2D,
  randomNormal,
  relu,
  Sequential,
  type Tensor,
  TransformerBlock,
  type Variable,
  variable,
} from 'haft';
import type { Assignment } from './workloads.js';

type Float = Tensor<'float32'>;

const IMAGE_CLASSES = 1000;
/** For each stage, its number of blocks. */
const RESNET_STAGES = [3, 4, 6, 3];

export class Gpt extends Layer {
  readonly tokens: Embedding;
  readonly positions: Variable<'float32'>;
  readonly stack: Sequential;

  constructor({ vocabulary, length, width, heads, depth }: Assignment['sizes']['gpt']) {
    super();
    const blocks = Array.from({ length: depth }, () => new TransformerBlock(width, { heads, causal: true }));
    this.tokens = new Embedding(vocabulary, width);
    this.positions = variable(randomNormal([length, width], { seed: 2 }));
    this.stack = new Sequential([...blocks, new LayerNorm(width), new Dense(width, vocabulary)]);
  }

  forward(tokens: Tensor): Float {
    return this.stack.forward(this.tokens.forward(tokens).add(this.positions));
  }
}

function convolution(inputs: number, outputs: number, kernelSize: number, strides = 1): Conv2D {
  const side = (kernelSize - 1) / 2;
  const padding = [
    [side, side],
    [side, side],
  ] as const;
  return new Conv2D(inputs, outputs, { kernelSize, strides, padding });
}

class Bottleneck extends Layer {
  readonly branch: Sequential;
  readonly shortcut: Conv2D | undefined;

  constructor(inputs: number, width: number, stride: number) {
    super();
    const layers = [convolution(inputs, width, 1, stride), relu, convolution(width, width, 3), relu];
    this.branch = new Sequential([...layers, convolution(width, 4 * width, 1)]);
    this.shortcut = inputs === 4 * width ? undefined : convolution(inputs, 4 * width, 1, stride);
  }

  forward(x: Tensor): Float {
    return relu(this.branch.forward(x).add(this.shortcut?.forward(x) ?? (x as Float)));
  }
}

export function resnet50(firstWidth: number): Sequential {
  let channels = firstWidth;
  const blocks = RESNET_STAGES.flatMap((length, stage) =>
    Array.from({ length }, (_, index) => {
      const width = firstWidth * 2 ** stage;
      const block = new Bottleneck(channels, width, stage > 0 && index === 0 ? 2 : 1);
      channels = 4 * width;
      return block;
    }),
  );
  const stem = [convolution(3, firstWidth, 7, 2), relu, new MaxPool2D({ size: 3, strides: 2, padding: 'same' })];
  return new Sequential([...stem, ...blocks, new GlobalAvgPool(), new Dense(channels, IMAGE_CLASSES)]);
}
