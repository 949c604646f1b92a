import type { Layer } from '../module.js';
import type { Data } from './batches.js';
import { checkModel } from './evaluation.js';
import { type AnyFitOptions, checkFitOptions, type EpochResult, type FitOptions, sourcesOf } from './fit-options.js';
import { Interrupts } from './interrupts.js';
import { Run } from './run.js';

/**
 * Trains a model with a jitted step, and gives the result of each epoch, those before a resume included. The event loop
 * keeps turning meanwhile. The model is left in eval mode.
 */
export async function fit<X, Y, Output, Name extends string = never>(
  model: Layer<X, Output>,
  data: Data<NoInfer<X>, Y>,
  options: FitOptions<NoInfer<X>, NoInfer<Y>, NoInfer<Output>, Name>,
): Promise<EpochResult<Name>[]> {
  const checked = checkModel('fit', model);
  const settings = options as unknown as AnyFitOptions;
  checkFitOptions(settings);
  // With nowhere to save, Ctrl-C ends the process as usual.
  using interrupts = options.checkpoint === undefined ? undefined : new Interrupts();
  using run = new Run(checked, await sourcesOf(data, settings), settings, interrupts);
  return await run.train();
}
