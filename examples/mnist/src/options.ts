import { parseArgs } from 'node:util';
import { wholeNumber } from '@haft/example-support';

export const USAGE = `Usage: npm start -- [options]

  --data NAME      digits (the default), fashion, or a folder with the four IDX files, plain or gzipped
  --epochs N       passes over the training set (default 2 for digits, and else 5)
  --batch-size N   images in each step (default 64)
  --limit N        use only the first N images of each set
  --seed N         fixes the initial weights and the order of the images (default 1)
  --out FOLDER     save the model, its curves and TensorBoard's logs in FOLDER (default checkpoints/mnist)
  --resume         go on from where Ctrl-C stopped a run with the same options
  --help           show this text`;

export interface Options {
  readonly epochs: number;
  readonly batchSize: number;
  readonly limit: number | undefined;
  readonly seed: number;
  readonly data: string;
  readonly out: string;
  readonly resume: boolean;
  readonly help: boolean;
}

export function parseOptions(args: string[]): Options {
  const { values } = parseArgs({
    args,
    options: {
      epochs: { type: 'string' },
      'batch-size': { type: 'string', default: '64' },
      limit: { type: 'string' },
      seed: { type: 'string', default: '1' },
      data: { type: 'string', default: 'digits' },
      out: { type: 'string', default: 'checkpoints/mnist' },
      resume: { type: 'boolean', default: false },
      help: { type: 'boolean', default: false },
    },
  });
  return {
    epochs: wholeNumber('epochs', values.epochs ?? (values.data === 'digits' ? '2' : '5')),
    batchSize: wholeNumber('batch-size', values['batch-size']),
    limit: values.limit === undefined ? undefined : wholeNumber('limit', values.limit),
    seed: wholeNumber('seed', values.seed, 0),
    data: values.data,
    out: values.out,
    resume: values.resume,
    help: values.help,
  };
}
