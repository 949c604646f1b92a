// Tells people how a run is going: in the terminal, in TensorBoard and in a picture.

import { join } from 'node:path';
import { toPath, writeAtomically } from '@haft/formats/internal';
import { drawCurves } from './curves.js';
import type { AnyFitOptions, EpochResult } from './fit-options.js';
import { Progress } from './progress.js';
import { TensorBoardWriter } from './tensorboard.js';

const FLUSH_MS = 2000;

type ReportOptions = Pick<AnyFitOptions, 'epochs' | 'quiet' | 'logDir' | 'plot' | 'validation'>;

export class Reporter {
  readonly progress: Progress | undefined;
  readonly #plot: string | undefined;
  readonly #train: TensorBoardWriter | undefined;
  readonly #validation: TensorBoardWriter | undefined;
  #flushedAt = performance.now();

  /** `steps` have been taken before. */
  constructor({ epochs = 1, quiet, logDir, plot, validation }: ReportOptions, steps: number) {
    const writer = (run: string): TensorBoardWriter | undefined =>
      logDir === undefined
        ? undefined
        : new TensorBoardWriter(join(toPath(logDir, 'fit'), run), { startStep: steps + 1 });
    this.progress = quiet ? undefined : new Progress(epochs);
    this.#plot = plot === undefined ? undefined : toPath(plot, 'fit');
    this.#train = writer('train');
    this.#validation = validation === undefined ? undefined : writer('validation');
  }

  async step(step: number, loss: number): Promise<void> {
    this.#train?.scalars({ 'step/loss': loss }, step);
    if (performance.now() - this.#flushedAt > FLUSH_MS) await this.flush();
  }

  /** Reports the last epoch of `history`. */
  async epoch(history: readonly EpochResult[], learningRate: number): Promise<void> {
    const result = history[history.length - 1];
    const tagged = (values: object): Record<string, number> =>
      Object.fromEntries(Object.entries(values).map(([name, value]) => [`epoch/${name}`, value]));
    this.progress?.endEpoch(result);
    this.#train?.scalars(tagged({ learningRate, ...result.train }), result.steps);
    this.#validation?.scalars(tagged(result.validation ?? {}), result.steps);
    await this.flush();
    if (this.#plot !== undefined) await writeAtomically(this.#plot, [Buffer.from(drawCurves(history))]);
  }

  async flush(): Promise<void> {
    this.#flushedAt = performance.now();
    await Promise.all([this.#train?.flush(), this.#validation?.flush()]);
  }

  [Symbol.dispose](): void {
    this.progress?.[Symbol.dispose]();
  }
}
