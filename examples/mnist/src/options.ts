import { parseArgs } from 'node:util';

export const USAGE = `Usage: npm start -- [options]

  --epochs N       passes over the training set (default 2)
  --batch-size N   images in each step (default 64)
  --limit N        use only the first N images of each set
  --seed N         fixes the initial weights and the order of the images (default 1)
  --data FOLDER    read the four IDX files, plain or gzipped, from FOLDER
  --out FOLDER     save the model in FOLDER (default checkpoints/mnist)
  --help           show this text`;

export interface Options {
  readonly epochs: number;
  readonly batchSize: number;
  readonly limit: number | undefined;
  readonly seed: number;
  readonly folder: string | undefined;
  readonly out: string;
  readonly wantsHelp: boolean;
}

function wholeNumber(flag: string, text: string, least: number): number {
  if (/^\d{1,15}$/.test(text) && Number(text) >= least) return Number(text);
  throw new Error(`--${flag} takes a whole number of at least ${least}, not '${text}'.`);
}

export function parseOptions(args: string[]): Options {
  const { values } = parseArgs({
    args,
    options: {
      epochs: { type: 'string', default: '2' },
      'batch-size': { type: 'string', default: '64' },
      limit: { type: 'string' },
      seed: { type: 'string', default: '1' },
      data: { type: 'string' },
      out: { type: 'string', default: 'checkpoints/mnist' },
      help: { type: 'boolean', default: false },
    },
  });
  return {
    epochs: wholeNumber('epochs', values.epochs, 1),
    batchSize: wholeNumber('batch-size', values['batch-size'], 1),
    limit: values.limit === undefined ? undefined : wholeNumber('limit', values.limit, 1),
    seed: wholeNumber('seed', values.seed, 0),
    folder: values.data,
    out: values.out,
    wantsHelp: values.help,
  };
}
