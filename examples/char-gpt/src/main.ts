import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { runProgram } from '@haft/example-support';
import { inspectSafetensors, setSeed } from 'haft';
import { CharGpt } from './model.js';
import { type Options, parseOptions, USAGE } from './options.js';
import { sample } from './sample.js';
import { readText } from './text.js';
import { train } from './train.js';

async function load(path: string): Promise<CharGpt> {
  if (!existsSync(path)) throw new Error(`There is no model at ${path} yet. Name a text file to train on.\n\n${USAGE}`);
  const model = new CharGpt(JSON.parse((await inspectSafetensors(path)).metadata.config));
  await model.loadWeights(path);
  return model.eval();
}

async function run(options: Options): Promise<void> {
  const path = join(options.out, 'model.safetensors');
  if (options.files.length > 0) {
    setSeed(options.seed);
    const texts = await Promise.all(options.files.map(readText));
    const trained = await train(texts.join('\n'), options);
    await trained.saveWeights(path, { metadata: { config: JSON.stringify(trained.config) } });
    console.log(`saved the model as ${path}\n`);
  }

  const model = await load(path);
  const { alphabet } = model.config;
  setSeed(options.seed);
  const characters = sample(
    model,
    options.prompt || (alphabet.includes('\n') ? '\n' : alphabet[0]),
    options.temperature,
  );
  const written = Array.from({ length: options.length }, () => characters.next().value);
  console.log((options.prompt ?? '') + written.join(''));
}

await runProgram(async () => {
  const options = parseOptions(process.argv.slice(2));
  if (options.help) console.log(USAGE);
  else await run(options);
});
