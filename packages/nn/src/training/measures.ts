// The loss and the metrics: computed for a batch under `jit`, and summed over the batches in JavaScript.

import { invalidArgument } from '@haft/core/internal';
import { keep, Tensor } from '@haft/tensor';
import { describe, disposeTensors, isPlainObject } from '@haft/tensor/internal';
import type { Metric } from '../metrics.js';

/** Such as `crossEntropy`. A result that is not a scalar is averaged. */
export type Loss<Output = Tensor, Target = Tensor> = (output: Output, target: Target) => Tensor;

/** The mean loss, and each metric under the name that it was given. */
export type Measures<Name extends string = string> = Readonly<Record<'loss' | Name, number>>;

export interface MeasureOptions<Output, Target, Name extends string> {
  readonly loss: Loss<Output, Target>;
  /** Such as `{ accuracy: metrics.accuracy }`. */
  readonly metrics?: Readonly<Record<Name, Metric<NoInfer<Output>, NoInfer<Target>>>>;
}

/** The number of examples, and what has been summed for each measure. */
export interface Sums {
  examples: number;
  totals: number[][];
}

export function emptySums(): Sums {
  return { examples: 0, totals: [] };
}

function isMetric(value: unknown): boolean {
  const { totals, result } = (value ?? {}) as Record<string, unknown>;
  return typeof value === 'function' || (typeof totals === 'function' && typeof result === 'function');
}

export class Measurer {
  readonly #op: string;
  /** The loss comes first. */
  readonly #metrics: readonly (readonly [string, Metric<unknown, unknown>])[];

  constructor(op: string, { loss, metrics = {} }: MeasureOptions<never, never, string>) {
    if (typeof loss !== 'function') {
      throw invalidArgument(`${op}: loss must be a function, such as crossEntropy, not ${describe(loss)}.`);
    }
    if (!isPlainObject(metrics) || 'loss' in metrics || !Object.values(metrics).every(isMetric)) {
      const example = '{ accuracy: metrics.accuracy }';
      throw invalidArgument(`${op}: metrics must be an object such as ${example}, with none named 'loss'.`);
    }
    this.#op = op;
    this.#metrics = Object.entries({ ...metrics }).toSpliced(0, 0, ['loss', loss]) as [
      string,
      Metric<unknown, unknown>,
    ][];
  }

  get names(): string[] {
    return this.#metrics.map(([name]) => name);
  }

  /** Call it within a scope, as `others`. */
  loss(output: unknown, target: unknown): Tensor {
    return this.#measure(this.#metrics[0], output, target);
  }

  others(output: unknown, target: unknown): Tensor[] {
    return this.#metrics.slice(1).map((metric) => this.#measure(metric, output, target));
  }

  /** Adds one batch's values to `sums`, frees them, and gives the loss. */
  async add(sums: Sums, values: readonly Tensor[], examples: number): Promise<number> {
    const read = (value: Tensor): Promise<number[]> =>
      keep(value)
        .data()
        .then((data) => Array.from(data as ArrayLike<number | bigint>, Number));
    const numbers = await Promise.all(values.map(read)).finally(() => disposeTensors(values));
    sums.examples += examples;
    sums.totals = numbers.map((terms, index) => {
      const weight = typeof this.#metrics[index][1] === 'function' ? examples : 1;
      return terms.map((term, place) => (sums.totals[index]?.[place] ?? 0) + weight * term);
    });
    return numbers[0][0];
  }

  results({ examples, totals }: Sums): Measures {
    const entries = this.#metrics.map(([name, metric], index) => [
      name,
      typeof metric === 'function' ? totals[index][0] / examples : metric.result(totals[index]),
    ]);
    return Object.fromEntries(entries);
  }

  #measure([name, metric]: readonly [string, Metric<unknown, unknown>], output: unknown, target: unknown): Tensor {
    const value: unknown = typeof metric === 'function' ? metric(output, target) : metric.totals(output, target);
    if (!(value instanceof Tensor))
      throw invalidArgument(`${this.#op}: ${name} must give a tensor, not ${describe(value)}.`);
    if (typeof metric !== 'function') return value;
    const number = value.dtype === 'float64' ? value : value.cast('float32');
    return number.rank === 0 ? number : number.mean();
  }
}
