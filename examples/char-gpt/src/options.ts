import { parseArgs } from 'node:util';
import { wholeNumber } from '@haft/example-support';
import { HEAD_SIZE } from './model.js';

export const USAGE = `Usage: npm run example -- char-gpt FILE... [options]    trains on UTF-8 text, then writes some
       npm run example -- char-gpt [options]            writes with the model that was saved

  --epochs N        rounds of training (default 10)
  --steps N         batches in each round (default 100)
  --width N         features for each character, a multiple of ${HEAD_SIZE} (default 128)
  --blocks N        transformer blocks (default 3)
  --context N       characters that the model sees at once (default 64)
  --resume          go on from where Ctrl-C stopped a run with the same options
  --out FOLDER      where the model is saved (default checkpoints/char-gpt)
  --prompt TEXT     what to continue (default a line break)
  --length N        characters to write (default 500)
  --temperature X   0 for the likeliest character, more for bolder choices (default 0.8)
  --seed N          fixes the training and the sample (default 1)
  --help            show this text`;

const COUNTS = { epochs: 10, steps: 100, width: 128, blocks: 3, context: 64, length: 500, seed: 1 };

export interface Options extends Readonly<Record<keyof typeof COUNTS, number>> {
  readonly files: readonly string[];
  readonly out: string;
  readonly prompt: string | undefined;
  readonly temperature: number;
  readonly resume: boolean;
  readonly help: boolean;
}

export function parseOptions(args: string[]): Options {
  const { values, positionals: files } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      ...Object.fromEntries(Object.keys(COUNTS).map((flag) => [flag, { type: 'string' } as const])),
      out: { type: 'string', default: 'checkpoints/char-gpt' },
      prompt: { type: 'string' },
      temperature: { type: 'string', default: '0.8' },
      resume: { type: 'boolean', default: false },
      help: { type: 'boolean', default: false },
    },
  });
  const counts = { ...COUNTS };
  for (const flag of Object.keys(COUNTS) as (keyof typeof COUNTS)[]) {
    const given = (values as Record<string, unknown>)[flag] ?? COUNTS[flag];
    counts[flag] = wholeNumber(flag, String(given), flag === 'seed' || flag === 'length' ? 0 : 1);
  }
  if (counts.width % HEAD_SIZE !== 0) throw new Error(`--width takes a multiple of ${HEAD_SIZE}, not ${counts.width}.`);
  const { out, prompt, resume, help } = values;
  const temperature = Number(values.temperature);
  if (!(temperature >= 0)) throw new Error(`--temperature takes a number of at least 0, not '${values.temperature}'.`);
  return { ...counts, files, out, prompt, temperature, resume, help };
}
