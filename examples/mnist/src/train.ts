import { setImmediate } from 'node:timers/promises';
import { SingleBar } from 'cli-progress';
import {
  Adam,
  Conv2D,
  crossEntropy,
  Dataset,
  Dense,
  Flatten,
  jit,
  type Layer,
  MaxPool2D,
  relu,
  Sequential,
  scope,
  type Tensor,
} from 'haft';
import type { Digits } from './digits.js';
import type { Options } from './options.js';

export function createModel(): Layer {
  return new Sequential([
    new Conv2D(1, 32, { kernelSize: 3, padding: 'same', activation: relu }),
    new MaxPool2D({ size: 2 }),
    new Conv2D(32, 64, { kernelSize: 3, padding: 'same', activation: relu }),
    new MaxPool2D({ size: 2 }),
    new Flatten(),
    new Dense(7 * 7 * 64, 128, { activation: relu }),
    new Dense(128, 10),
  ]);
}

function logitsOf(model: Layer, images: Tensor): Tensor<'float32'> {
  return model.forward(images.cast('float32').div(255).expandDims(-1));
}

export async function train(model: Layer, digits: Digits, { epochs, batchSize }: Options): Promise<void> {
  const batches = Dataset.fromTensors(digits).shuffle().batch(batchSize);
  const adam = new Adam({ learningRate: 1e-3 });
  const step = jit(({ images, labels }: Digits) => adam.minimize(() => crossEntropy(logitsOf(model, images), labels)));

  for (let epoch = 1; epoch <= epochs; epoch++) {
    const format = `epoch ${epoch}/${epochs} {bar} {value}/{total} steps, loss {loss}, {duration}s`;
    // In a pipe, the bar is a line every few seconds.
    const bar = new SingleBar({ format, barsize: 30, noTTYOutput: true, notTTYSchedule: 5000 });
    bar.start(batches.size ?? 0, 0, { loss: '-' });
    let total = 0;
    let count = 0;
    try {
      for await (const batch of batches) {
        total += scope(() => step(batch).item());
        bar.update(++count, { loss: (total / count).toFixed(4) });
        // Lets the bar's timer run.
        await setImmediate();
      }
    } finally {
      bar.stop();
    }
    adam.learningRate /= 2;
  }
}

/** The share of the digits that the model reads rightly. */
export async function accuracy(model: Layer, digits: Digits): Promise<number> {
  const countRight = jit(({ images, labels }: Digits) =>
    logitsOf(model, images).argMax().equal(labels).cast('int32').sum(),
  );
  let right = 0;
  for await (const batch of Dataset.fromTensors(digits).batch(250)) right += scope(() => countRight(batch).item());
  return right / digits.labels.size;
}
