import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { runProgram, wholeNumber } from '@haft/example-support';
import { Adam, crossEntropy, Dataset, jit, loadSavedModel, saveCheckpoint, scope, setSeed } from 'haft';
import { type Examples, makeUpExamples, readExamples } from './task.js';

const USAGE = `Usage: npm run example -- fine-tune [options]

  --model FOLDER   a SavedModel with one input, whose one output is logits (default: a small Keras network)
  --inputs FILE    the examples, as .npy (default: made-up ones)
  --labels FILE    their classes, as integers in a .npy file
  --epochs N       passes over the examples (default 5)
  --out PREFIX     where to save the weights (default checkpoints/fine-tuned/weights)
  --help           show this text`;

const SMALL_MODEL = fileURLToPath(new URL('../../../fixtures/models/made/keras-cnn-batchnorm/model', import.meta.url));

function onlyEntry<T>(record: Readonly<Record<string, T>> | undefined, what: string): [string, T] {
  const entries = Object.entries(record ?? {});
  if (entries.length === 1) return entries[0];
  throw new Error(`The model's serving_default signature must have one ${what}, but has ${entries.length}.`);
}

async function main(): Promise<void> {
  const { values: options } = parseArgs({
    options: {
      model: { type: 'string', default: SMALL_MODEL },
      inputs: { type: 'string' },
      labels: { type: 'string' },
      epochs: { type: 'string', default: '5' },
      out: { type: 'string', default: 'checkpoints/fine-tuned/weights' },
      help: { type: 'boolean' },
    },
  });
  if (options.help) return console.log(USAGE);
  const epochs = wholeNumber('epochs', options.epochs);
  if (!options.inputs !== !options.labels) throw new Error('--inputs and --labels go together.');

  setSeed(1);
  const model = await loadSavedModel(options.model);
  const signature = model.signatures.serving_default;
  const [inputName, input] = onlyEntry(signature?.inputs, 'input');
  const [outputName, output] = onlyEntry(signature?.outputs, 'output');
  const examples =
    options.inputs && options.labels
      ? await readExamples(options.inputs, options.labels)
      : makeUpExamples(input.shape, output.shape?.at(-1));

  // A loaded model is ops and variables like any other, so it is differentiated and compiled with the step.
  const adam = new Adam({ learningRate: 1e-3 });
  const step = jit(({ inputs, labels }: Examples) =>
    adam.minimize(() => crossEntropy(model.runSync({ [inputName]: inputs })[outputName], labels)),
  );

  const batches = Dataset.fromTensors(examples).shuffle().batch(32);
  for (let epoch = 1; epoch <= epochs; epoch++) {
    let total = 0;
    for await (const batch of batches) total += scope(() => Number(step(batch).item()));
    console.log(`epoch ${epoch}: loss ${(total / (batches.size ?? 1)).toFixed(4)}`);
  }

  await saveCheckpoint(options.out, model.variables);
  console.log(`saved the weights to ${options.out}`);
}

await runProgram(main);
