import { Failure } from '@haft/scripts/failure';
import {
  Adam,
  Conv2D,
  crossEntropy,
  Dense,
  Flatten,
  jit,
  MaxPool2D,
  randomNormal,
  randomUniform,
  relu,
  Sequential,
  scope,
  type Tensor,
} from 'haft';
import type { Vary } from './variations.js';
import { expectClose, type Workload } from './workload.js';

const BATCH_SIZE = 64;
export const CLASSES = 10;

/** Enough for either network to halve its loss on the one batch that it sees. */
const CHECKED_STEPS = 60;

export function mlpModel(): Sequential {
  return new Sequential([new Dense(784, 256, { activation: relu }), new Dense(256, CLASSES)]);
}

export function cnnModel(): Sequential {
  return new Sequential([
    new Conv2D(1, 32, { kernelSize: 3, padding: 'same', activation: relu }),
    new MaxPool2D({ size: 2 }),
    new Conv2D(32, 64, { kernelSize: 3, padding: 'same', activation: relu }),
    new MaxPool2D({ size: 2 }),
    new Flatten(),
    new Dense(7 * 7 * 64, 128, { activation: relu }),
    new Dense(128, CLASSES),
  ]);
}

export function mlp(vary: Vary): Workload {
  return training(mlpModel(), [784], vary);
}

export function cnn(vary: Vary): Workload {
  return training(cnnModel(), [28, 28, 1], vary);
}

function training(model: Sequential, exampleShape: readonly number[], vary: Vary): Workload {
  const inputs = randomNormal([BATCH_SIZE, ...exampleShape], { seed: 1 });
  const labels = randomUniform([BATCH_SIZE], { seed: 2, min: 0, max: CLASSES, dtype: 'int32' });
  const adam = new Adam({ learningRate: 1e-3 });
  const step = jit((x: Tensor<'float32'>, y: Tensor<'int32'>) =>
    adam.minimize(() => crossEntropy(model.forward(x), y)),
  );

  function run(): number {
    return scope(() => step(inputs, labels).item());
  }

  function check(): void {
    const expected = plainCrossEntropy(model.forward(inputs).dataSync(), labels.dataSync());
    const first = run();
    expectClose('the first loss', first, expected, 1e-4);
    expectLossToFall(run, first, CHECKED_STEPS);
  }

  const [timedInputs, timedLabels] = [vary(inputs), vary(labels)];
  return { check, run: () => scope(() => step(timedInputs, timedLabels).item()) };
}

export function expectLossToFall(step: () => number, first: number, steps: number): void {
  let last = first;
  for (let i = 0; i < steps; i++) last = step();
  if (!(last < first / 2)) {
    throw new Failure(`Wrong answer: ${steps} steps on one batch took the loss from ${first} to ${last}.`);
  }
}

export function plainCrossEntropy(logits: Float32Array, labels: Int32Array): number {
  const classes = logits.length / labels.length;
  let total = 0;
  for (const [example, label] of labels.entries()) {
    const row = logits.subarray(example * classes, (example + 1) * classes);
    total += Math.log(row.reduce((sum, logit) => sum + Math.exp(logit), 0)) - row[label];
  }
  return total / labels.length;
}
