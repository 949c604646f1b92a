import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { runProgram, wholeNumber } from '@haft/example-support';
import {
  Adam,
  Conv2D,
  crossEntropy,
  Dense,
  evaluate,
  fit,
  GlobalMaxPool,
  MaxPool2D,
  metrics,
  readImageFolder,
  relu,
  Sequential,
  saveSavedModel,
  setSeed,
  type Tensor,
  tensor,
} from 'haft';
import { drawShapes } from './shapes.js';

const USAGE = `Usage: npm run example -- image-folder [FOLDER] [options]

  --size N       the height and width to which images are resized (default 32)
  --epochs N     the most passes over the images (default 15)
  --out FOLDER   where to write the SavedModel and the curves (default checkpoints/image-folder)
  --help         show this text`;

const MEASURES = { loss: crossEntropy, metrics: { accuracy: metrics.accuracy } };
const BATCH_SIZE = 16;

function createModel(classCount: number): Sequential {
  const conv = (from: number, to: number): Conv2D =>
    new Conv2D(from, to, { kernelSize: 3, padding: 'same', activation: relu });
  return new Sequential([
    (bytes) => bytes.cast('float32').div(127.5).sub(1),
    conv(3, 16),
    new MaxPool2D(),
    conv(16, 32),
    new MaxPool2D(),
    conv(32, 64),
    new GlobalMaxPool(),
    new Dense(64, classCount),
  ]);
}

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      size: { type: 'string', default: '32' },
      epochs: { type: 'string', default: '15' },
      out: { type: 'string', default: 'checkpoints/image-folder' },
      help: { type: 'boolean', default: false },
    },
  });
  if (values.help) return console.log(USAGE);
  const epochs = wholeNumber('epochs', values.epochs);
  const size = wholeNumber('size', values.size);
  const folder = positionals[0] ?? (await drawShapes(join(values.out, 'shapes')));
  const { classes, images, skipped } = await readImageFolder(folder, { size: [size, size] });
  console.log(`${images.size} images of ${classes.join(', ')}`);
  if (skipped.length > 0) console.log(`passed over ${skipped.length} other files, such as ${skipped[0]}`);

  setSeed(1);
  const [training, heldOut] = images.split(0.2);
  const validation = heldOut.batch(BATCH_SIZE);
  const model = createModel(classes.length);
  await fit(model, training.shuffle({ seed: 1 }).batch(BATCH_SIZE).prefetch(), {
    ...MEASURES,
    optimizer: new Adam({ learningRate: 3e-3 }),
    epochs,
    validation,
    earlyStopping: { patience: 5 },
    plot: join(values.out, 'curves.svg'),
  });
  const { accuracy } = await evaluate(model, validation, MEASURES);
  console.log(`held-out accuracy ${(100 * accuracy).toFixed(1)}%`);

  function classify({ image }: Record<string, Tensor>): Record<string, Tensor> {
    const probabilities = model.forward(image).softmax();
    return { label: tensor([...classes]).gather(probabilities.argMax()), probabilities };
  }
  const path = join(values.out, 'model');
  await saveSavedModel(path, classify, { image: { dtype: 'uint8', shape: [null, size, size, 3] } });
  console.log(`saved the model as ${path}`);
}

await runProgram(main);
