// Measuring a model over data, which `evaluate` and the validation of `fit` share.

import { invalidArgument, yieldIfOverdue } from '@haft/core/internal';
import { type Context, type Jitted, jit, scope, type Tensor } from '@haft/tensor';
import { describe, disposeTensors } from '@haft/tensor/internal';
import { type Layer, Module } from '../module.js';
import { type AnyBatch, checkBatch, moveTo, rowCount, type Source } from './batches.js';
import { emptySums, type Measurer, type Sums } from './measures.js';

export type AnyModel = Layer<unknown, unknown>;

export function checkModel(op: string, model: unknown): AnyModel {
  if (model instanceof Module && typeof (model as AnyModel).forward === 'function') return model as AnyModel;
  throw invalidArgument(`${op}: expected a model, which is a Module with a forward method, not ${describe(model)}.`);
}

/** Where batches are moved to. */
export function contextOf(model: Module): Context | undefined {
  const [first] = model.namedVariables().values();
  return first?.context;
}

export function noBatches(op: string): Error {
  return invalidArgument(`${op}: the data has no examples.`);
}

export class Evaluation implements Disposable {
  readonly #op: string;
  readonly #measurer: Measurer;
  readonly #context: Context | undefined;
  readonly #step: Jitted<[AnyBatch], Tensor[]>;

  constructor(op: string, model: AnyModel, measurer: Measurer) {
    this.#op = op;
    this.#measurer = measurer;
    this.#context = contextOf(model);
    const measure = ({ x, y }: AnyBatch): Tensor[] => {
      const output = model.forward(x);
      return [measurer.loss(output, y), ...measurer.others(output, y)];
    };
    this.#step = jit((batch: AnyBatch) => model.evaluating(() => measure(batch)), { name: 'evaluate' });
  }

  /** Gives undefined if `stops` ended the pass early. */
  async run(source: Source, epoch: number, stops: () => boolean): Promise<Sums | undefined> {
    const sums = emptySums();
    for await (const batch of source.pass(epoch)) {
      try {
        if (stops()) return undefined;
        const { x, y } = checkBatch(this.#op, batch);
        const examples = rowCount(this.#op, [x, y]);
        if (examples === 0) continue;
        const values = scope(() => this.#step(moveTo({ x, y }, this.#context)));
        await this.#measurer.add(sums, values, examples);
      } finally {
        if (source.givesAway) disposeTensors(batch);
      }
      await yieldIfOverdue();
    }
    if (sums.examples === 0) throw noBatches(this.#op);
    return sums;
  }

  [Symbol.dispose](): void {
    this.#step.dispose();
  }
}
