import {
  Adam,
  crossEntropy,
  Dense,
  Embedding,
  initializers,
  jit,
  Layer,
  LayerNorm,
  randomNormal,
  randomUniform,
  Sequential,
  scope,
  type Tensor,
  TransformerBlock,
  variable,
} from 'haft';
import { expectLossToFall, plainCrossEntropy } from './training.js';
import { expectAllClose, expectClose, type Workload } from './workload.js';

const BLOCKS = 4;
const WIDTH = 128;
const HEADS = 4;
const HIDDEN = 512;
const TOKENS = 256;
const LENGTH = 128;
const BATCH_SIZE = 16;
const EPSILON = 1e-5;

/** Enough to halve the loss on the one batch that the model sees. */
const CHECKED_STEPS = 60;

function createBlock(): TransformerBlock {
  return new TransformerBlock(WIDTH, { heads: HEADS, hiddenSize: HIDDEN, causal: true, epsilon: EPSILON });
}

class Transformer extends Layer {
  readonly tokens = new Embedding(TOKENS, WIDTH, { initializer: initializers.normal(1) });
  readonly positions = variable(randomNormal([LENGTH, WIDTH], { seed: 2 }));
  readonly body = new Sequential([
    ...Array.from({ length: BLOCKS }, createBlock),
    new LayerNorm(WIDTH, { epsilon: EPSILON }),
    new Dense(WIDTH, TOKENS),
  ]);

  forward(tokens: Tensor): Tensor<'float32'> {
    return this.body.forward(this.tokens.forward(tokens).add(this.positions));
  }
}

export function gpt(): Workload {
  const model = new Transformer();
  const [inputs, labels] = [3, 4].map((seed) =>
    randomUniform([BATCH_SIZE, LENGTH], { seed, min: 0, max: TOKENS, dtype: 'int32' }),
  );
  const adam = new Adam({ learningRate: 1e-3 });
  const step = jit((x: Tensor<'int32'>, y: Tensor<'int32'>) => adam.minimize(() => crossEntropy(model.forward(x), y)));

  function run(): number {
    return scope(() => step(inputs, labels).item());
  }

  /** Eager ops run one by one, so they share no fused kernel with the jitted ones. */
  function check(): void {
    const logits = scope(() => model.forward(inputs).dataSync());
    const jitted = jit((x: Tensor<'int32'>) => model.forward(x));
    expectAllClose('the jitted logits', jitted(inputs).dataSync(), logits, 1e-4);
    const first = run();
    expectClose('the first loss', first, plainCrossEntropy(logits, labels.dataSync()), 1e-4);
    expectLossToFall(run, first, CHECKED_STEPS);
  }

  return { check, run };
}
