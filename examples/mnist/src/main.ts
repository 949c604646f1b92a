import { join } from 'node:path';
import { loadCheckpoint, saveCheckpoint, setSeed } from 'haft';
import { readDigits } from './digits.js';
import { type Options, parseOptions, USAGE } from './options.js';
import { accuracy, createModel, train } from './train.js';

async function run(options: Options): Promise<void> {
  setSeed(options.seed);
  const training = await readDigits('train', options.folder, options.limit);
  const test = await readDigits('t10k', options.folder, options.limit);
  console.log(`training on ${training.labels.size} images, on ${training.images.device}`);
  const model = createModel();
  await train(model, training, options);

  const prefix = join(options.out, 'model');
  await saveCheckpoint(prefix, model.namedVariables());
  const reloaded = createModel();
  await loadCheckpoint(prefix, reloaded.namedVariables());
  console.log(`saved the model as ${prefix}, and loaded it again`);
  console.log(`test accuracy ${(100 * (await accuracy(reloaded, test))).toFixed(2)}%`);
}

try {
  const options = parseOptions(process.argv.slice(2));
  if (options.wantsHelp) console.log(USAGE);
  else await run(options);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
