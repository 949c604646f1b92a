import {
  Adam,
  crossEntropy,
  Dense,
  gather,
  gelu,
  jit,
  layerNorm,
  Module,
  matmul,
  ones,
  randomNormal,
  randomUniform,
  range,
  scope,
  split,
  type Tensor,
  transpose,
  variable,
  where,
  zeros,
} from 'haft';
import { expectLossToFall, plainCrossEntropy } from './training.js';
import { expectAllClose, expectClose, type Workload } from './workload.js';

const BLOCKS = 4;
const WIDTH = 128;
const HEADS = 4;
const HEAD_WIDTH = WIDTH / HEADS;
const HIDDEN = 512;
const TOKENS = 256;
const LENGTH = 128;
const BATCH_SIZE = 16;
const EPSILON = 1e-5;

/** Enough to halve the loss on the one batch that the model sees. */
const CHECKED_STEPS = 60;

type Float = Tensor<'float32'>;

class LayerNorm extends Module {
  readonly scale = variable(ones([WIDTH]));
  readonly offset = variable(zeros([WIDTH]));

  forward(x: Float): Float {
    return layerNorm(x, { scale: this.scale, offset: this.offset, epsilon: EPSILON });
  }
}

/** From `[batch, length, 3 * width]` to `[batch, length, width]`. */
function causalAttention(projected: Float): Float {
  const toHeads = (x: Float): Float => transpose(x.reshape([-1, LENGTH, HEADS, HEAD_WIDTH]), [0, 2, 1, 3]);
  const [queries, keys, values] = split(projected, 3, -1).map(toHeads);
  const scores = matmul(queries, keys, { transposeB: true }).div(Math.sqrt(HEAD_WIDTH));
  const positions = range(0, LENGTH, { dtype: 'int32' });
  const weights = where(positions.lessEqual(positions.expandDims(1)), scores, -Infinity).softmax();
  return transpose(matmul(weights, values), [0, 2, 1, 3]).reshape([-1, LENGTH, WIDTH]);
}

class Block extends Module {
  readonly attentionNorm = new LayerNorm();
  readonly project = new Dense(WIDTH, 3 * WIDTH);
  readonly merge = new Dense(WIDTH, WIDTH);
  readonly feedNorm = new LayerNorm();
  readonly expand = new Dense(WIDTH, HIDDEN, { activation: gelu });
  readonly contract = new Dense(HIDDEN, WIDTH);

  forward(x: Float): Float {
    const attended = x.add(this.merge.forward(causalAttention(this.project.forward(this.attentionNorm.forward(x)))));
    return attended.add(this.contract.forward(this.expand.forward(this.feedNorm.forward(attended))));
  }
}

class Transformer extends Module {
  readonly tokens = variable(randomNormal([TOKENS, WIDTH], { seed: 1 }));
  readonly positions = variable(randomNormal([LENGTH, WIDTH], { seed: 2 }));
  readonly blocks = Array.from({ length: BLOCKS }, () => new Block());
  readonly norm = new LayerNorm();
  readonly head = new Dense(WIDTH, TOKENS);

  forward(tokens: Tensor<'int32'>): Float {
    const embedded = gather(this.tokens, tokens).add(this.positions);
    return this.head.forward(this.norm.forward(this.blocks.reduce((x, block) => block.forward(x), embedded)));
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
