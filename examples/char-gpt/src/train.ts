import { join } from 'node:path';
import {
  AdamW,
  type Batch,
  crossEntropy,
  fit,
  randomUniform,
  range,
  schedules,
  scope,
  type Tensor,
  tensor,
} from 'haft';
import { CharGpt } from './model.js';
import type { Options } from './options.js';
import { alphabetOf, encode } from './text.js';

const BATCH_SIZE = 16;
const VALIDATION_WINDOWS = 64;

/** Windows of the text at random places, and the same windows one character on. */
function windowsOf(ids: Tensor, count: number, length: number): Batch {
  return scope(() => {
    const starts = randomUniform([count, 1], { dtype: 'int32', max: ids.size - length });
    const places = starts.add(range(0, length, { dtype: 'int32' }));
    return { x: ids.gather(places), y: ids.gather(places.add(1)) };
  });
}

export async function train(text: string, options: Options): Promise<CharGpt> {
  const { width, blocks, context, epochs, steps: stepsPerEpoch, out, resume } = options;
  const alphabet = alphabetOf(text);
  const ids = tensor(encode(text, alphabet));
  const heldOut = Math.max(Math.floor(ids.size / 10), context + 1);
  if (ids.size < 2 * heldOut || alphabet.length < 2) {
    const found = `${ids.size} characters of ${alphabet.length} kinds`;
    throw new Error(
      `The text has ${found}, and --context ${context} needs ${2 * heldOut} or more, of at least 2 kinds.`,
    );
  }
  const [training, validation] = ids.split([-1, heldOut]);
  function* batches(): Generator<Batch> {
    for (;;) yield windowsOf(training, BATCH_SIZE, context);
  }

  const model = new CharGpt({ alphabet, width, blocks, context });
  console.log(`${ids.size} characters of ${alphabet.length} kinds; ${model.summary().split('\n').at(-1)}`);
  const steps = epochs * stepsPerEpoch;
  await fit(model, batches, {
    optimizer: new AdamW({
      learningRate: schedules.cosine({ from: 3e-3, to: 3e-4, steps, warmup: Math.floor(steps / 20) }),
      weightDecay: 0.1,
      decays: (weights) => weights.rank > 1,
      clipGlobalNorm: 1,
    }),
    loss: crossEntropy,
    epochs,
    stepsPerEpoch,
    validation: windowsOf(validation, VALIDATION_WINDOWS, context),
    earlyStopping: { patience: 3 },
    checkpoint: join(out, 'checkpoint.safetensors'),
    resume,
    plot: join(out, 'curves.svg'),
  });
  return model;
}
