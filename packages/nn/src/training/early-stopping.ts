import { invalidArgument } from '@haft/core/internal';
import { type Variable, variable } from '@haft/tensor';
import { checkOptions } from '@haft/tensor/internal';
import { checkRanges, checkSizes } from '../checks.js';
import type { Variables } from '../files.js';
import type { EpochResult } from './fit-options.js';

/** When `fit` gives up on a measure that has stopped improving. */
export interface EarlyStoppingOptions<Name extends string = string> {
  /** Stops after this many epochs in a row that are no better than the best. */
  readonly patience: number;
  /** The measure to watch, on the validation data if there is any. The default is `'loss'`. */
  readonly monitor?: 'loss' | Name;
  /** Which way is better. For the loss the default is `'lower'`; a metric needs it. */
  readonly better?: 'lower' | 'higher';
  /** A gain of this much or less does not count. The default is 0. */
  readonly minDelta?: number;
  /** Whether the model ends with the weights of its best epoch. The default is true. */
  readonly restoreBest?: boolean;
}

const OWNER = 'earlyStopping';

/** All that it knows follows from the history, but for the best weights. */
export class EarlyStopping implements Disposable {
  /** Copies of the model's variables, or none if they are not to be restored. */
  readonly best: Variables;
  readonly #model: Variables;
  readonly #patience: number;
  readonly #minDelta: number;
  readonly #cost: (result: EpochResult) => number;

  constructor(options: EarlyStoppingOptions, measures: readonly string[], model: Variables) {
    checkOptions(OWNER, options, ['patience', 'monitor', 'better', 'minDelta', 'restoreBest']);
    const { patience, monitor = 'loss', minDelta = 0, restoreBest = true } = options;
    const { better = monitor === 'loss' ? 'lower' : undefined } = options;
    checkSizes(OWNER, { patience });
    checkRanges(OWNER, { minDelta });
    if (!measures.includes(monitor)) {
      throw invalidArgument(`${OWNER}: monitor must be one of ${measures.join(', ')}, not '${monitor}'.`);
    }
    if (better !== 'lower' && better !== 'higher') {
      throw invalidArgument(`${OWNER}: say which ${monitor} is better, with better: 'lower' or 'higher'.`);
    }
    this.#model = model;
    this.#patience = patience;
    this.#minDelta = minDelta;
    this.#cost = ({ train, validation = train }) => (better === 'lower' ? 1 : -1) * validation[monitor];
    const copies = restoreBest ? [...model] : [];
    this.best = new Map(copies.map(([name, weights]) => [name, variable(weights, { name, trainable: false })]));
  }

  /** Counts from 1. It is 0 while no epoch has a measure that is a number. */
  bestEpoch(history: readonly EpochResult[]): number {
    let [epoch, lowest] = [0, Infinity];
    for (const result of history) {
      if (this.#cost(result) < lowest - this.#minDelta) [epoch, lowest] = [result.epoch, this.#cost(result)];
    }
    return epoch;
  }

  stops(history: readonly EpochResult[]): boolean {
    return history.length - this.bestEpoch(history) >= this.#patience;
  }

  /** Call it after each epoch. */
  observe(history: readonly EpochResult[]): void {
    if (this.bestEpoch(history) !== history.length) return;
    for (const [name, copy] of this.best) copy.assign(this.#model.get(name) as Variable);
  }

  /** Gives whether it changed the model. */
  restore(history: readonly EpochResult[]): boolean {
    if (this.best.size === 0 || [0, history.length].includes(this.bestEpoch(history))) return false;
    for (const [name, copy] of this.best) this.#model.get(name)?.assign(copy);
    return true;
  }

  [Symbol.dispose](): void {
    for (const copy of this.best.values()) copy.dispose();
  }
}
