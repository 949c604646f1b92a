import { join } from 'node:path';
import { runProgram } from '@haft/example-support';
import {
  Adam,
  Conv2D,
  crossEntropy,
  Dense,
  evaluate,
  Flatten,
  fit,
  MaxPool2D,
  metrics,
  relu,
  Sequential,
  schedules,
  setSeed,
} from 'haft';
import { readImages } from './images.js';
import { type Options, parseOptions, USAGE } from './options.js';

const MEASURES = { loss: crossEntropy, metrics: { accuracy: metrics.accuracy } };
const HELD_OUT = 0.02;

function createModel(): Sequential {
  return new Sequential([
    (bytes) => bytes.cast('float32').div(255).expandDims(-1),
    new Conv2D(1, 32, { kernelSize: 3, padding: 'same', activation: relu }),
    new MaxPool2D(),
    new Conv2D(32, 64, { kernelSize: 3, padding: 'same', activation: relu }),
    new MaxPool2D(),
    new Flatten(),
    new Dense(7 * 7 * 64, 128, { activation: relu }),
    new Dense(128, 10),
  ]);
}

async function run({ data, limit, epochs, batchSize, seed, out, resume }: Options): Promise<void> {
  setSeed(seed);
  const training = await readImages('train', data, limit);
  const test = await readImages('t10k', data, limit);
  const count = training.y.size;
  console.log(`training on ${count} images, on ${training.x.device}`);

  const model = createModel();
  const steps = epochs * Math.ceil(count / batchSize);
  await fit(model, training, {
    ...MEASURES,
    optimizer: new Adam({ learningRate: schedules.cosine({ from: 2e-3, steps }) }),
    epochs,
    batchSize,
    validation: count * HELD_OUT >= 1 ? HELD_OUT : undefined,
    checkpoint: join(out, 'checkpoint.safetensors'),
    resume,
    logDir: join(out, 'logs'),
    plot: join(out, 'curves.svg'),
  });

  const path = join(out, 'model.safetensors');
  await model.saveWeights(path);
  const reloaded = createModel();
  await reloaded.loadWeights(path);
  console.log(`saved the model as ${path}, and loaded it again`);
  const { accuracy } = await evaluate(reloaded, test, { ...MEASURES, batchSize: 250 });
  console.log(`test accuracy ${(100 * accuracy).toFixed(2)}%`);
}

await runProgram(async () => {
  const options = parseOptions(process.argv.slice(2));
  if (options.help) console.log(USAGE);
  else await run(options);
});
