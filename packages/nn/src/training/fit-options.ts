import { invalidArgument } from '@haft/core/internal';
import { toPath } from '@haft/formats/internal';
import type { Tensor } from '@haft/tensor';
import { checkOptions, describe, requireSignal } from '@haft/tensor/internal';
import { checkFunctions, checkSizes } from '../checks.js';
import { Optimizer } from '../optimizers/optimizer.js';
import { type Data, isBatch, type Source, sourceOf, splitRows } from './batches.js';
import type { EarlyStoppingOptions } from './early-stopping.js';
import type { MeasureOptions, Measures } from './measures.js';
import { isParallel, type ParallelOptimizer } from './parallel.js';

/** What `fit` measured in one epoch. */
export interface EpochResult<Name extends string = string> {
  /** Counts from 1. */
  readonly epoch: number;
  /** How many steps had been taken by its end. */
  readonly steps: number;
  /** Over the epoch's batches, each measured as it was trained on. */
  readonly train: Measures<Name>;
  readonly validation?: Measures<Name>;
}

/** The options of `fit`. */
export interface FitOptions<X = Tensor, Y = Tensor, Output = Tensor, Name extends string = string>
  extends MeasureOptions<Output, Y, Name> {
  readonly optimizer: Optimizer | ParallelOptimizer;
  /** The default is 1. */
  readonly epochs?: number;
  /** How many rows of `{ x, y }` tensors go into a batch. The default is 32. */
  readonly batchSize?: number;
  /** Whether the rows of `{ x, y }` tensors get a new order in each epoch. The default is true. */
  readonly shuffle?: boolean;
  /** Ends each epoch after this many batches, for data that has more or never ends. */
  readonly stepsPerEpoch?: number;
  /** Data to measure the model on after each epoch, or the share of the `{ x, y }` rows to hold out for that. */
  readonly validation?: Data<X, Y> | number;
  readonly earlyStopping?: EarlyStoppingOptions<NoInfer<Name>>;
  /** A file that gets the whole state of the run after each epoch and on Ctrl-C. If it exists, the run resumes. */
  readonly checkpoint?: string | URL;
  /** Also writes the checkpoint after every so many steps. */
  readonly checkpointEvery?: number;
  /** With false, an existing checkpoint is not read, but overwritten. */
  readonly resume?: boolean;
  /** A folder for TensorBoard's event files. */
  readonly logDir?: string | URL;
  /** An SVG file that gets the curves of the loss and the metrics after each epoch. */
  readonly plot?: string | URL;
  /** Prints nothing. By default there is a line for each epoch, and in a terminal a progress bar. */
  readonly quiet?: boolean;
  /** Stops after the step in progress, writes the checkpoint, and rejects with a CANCELLED error. */
  readonly signal?: AbortSignal;
  /** Is awaited after each epoch, before its checkpoint. It may set the learning rate, or freeze layers. */
  readonly onEpochEnd?: (result: EpochResult<NoInfer<Name>>) => unknown;
}

export type AnyFitOptions = FitOptions<unknown, unknown, unknown>;

const OP = 'fit';

export function checkFitOptions(options: AnyFitOptions): void {
  checkOptions(OP, options, [
    'optimizer',
    'loss',
    'metrics',
    'epochs',
    'batchSize',
    'shuffle',
    'stepsPerEpoch',
    'validation',
    'earlyStopping',
    'checkpoint',
    'checkpointEvery',
    'resume',
    'logDir',
    'plot',
    'quiet',
    'signal',
    'onEpochEnd',
  ]);
  const { optimizer, epochs = 1, stepsPerEpoch = 1, checkpointEvery, checkpoint, logDir, plot, onEpochEnd } = options;
  if (!((isParallel(optimizer) ? optimizer.optimizer : optimizer) instanceof Optimizer)) {
    throw invalidArgument(`${OP}: optimizer must be one such as new Adam(), not ${describe(optimizer)}.`);
  }
  checkSizes(OP, { epochs, stepsPerEpoch, checkpointEvery: checkpointEvery ?? 1 });
  if (options.signal !== undefined) requireSignal(options.signal, OP);
  checkFunctions(OP, { onEpochEnd }, 'console.log');
  for (const [name, path] of Object.entries({ checkpoint, logDir, plot })) {
    if (path !== undefined) toPath(path, `${OP}: ${name}`);
  }
  if (checkpointEvery !== undefined && checkpoint === undefined) {
    throw invalidArgument(`${OP}: checkpointEvery needs a file to write, which the option checkpoint names.`);
  }
}

export interface Sources {
  readonly training: Source;
  readonly validation: Source | undefined;
}

export async function sourcesOf(data: unknown, options: AnyFitOptions): Promise<Sources> {
  const { batchSize, shuffle = true, validation, epochs = 1 } = options;
  const [rows, heldOut] = typeof validation === 'number' ? await splitRows(data, validation) : [];
  const sources = {
    training: sourceOf(OP, data, { batchSize, shuffle, rows }),
    validation:
      validation === undefined ? undefined : sourceOf(OP, heldOut ? data : validation, { batchSize, rows: heldOut }),
  };
  if (!isBatch(data) && (options.shuffle !== undefined || (batchSize !== undefined && !isBatch(validation)))) {
    throw invalidArgument(`${OP}: batchSize and shuffle are for { x, y } tensors. Shuffle and batch a dataset itself.`);
  }
  if (epochs > 1 && (sources.training.isOneShot || sources.validation?.isOneShot)) {
    throw invalidArgument(
      `${OP}: a generator gives its batches only once, and ${epochs} epochs need them again. ` +
        'Pass a function that starts it: (epoch) => batches(epoch).',
    );
  }
  return sources;
}
