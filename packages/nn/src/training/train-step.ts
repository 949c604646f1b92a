import { invalidArgument } from '@haft/core/internal';
import { type Context, type Jitted, jit, keep, scope, type Tensor, type Variable, variableGrads } from '@haft/tensor';
import { disposeTensors, typeOf } from '@haft/tensor/internal';
import { inMode } from '../mode.js';
import type { Optimizer } from '../optimizers/optimizer.js';
import { type AnyBatch, moveTo } from './batches.js';
import { type AnyModel, contextOf } from './evaluation.js';
import type { Measurer } from './measures.js';
import type { ParallelOptimizer } from './parallel.js';

type Gradients = Map<Variable, Tensor>;

function checkTrained(model: AnyModel, grads: Gradients): void {
  if (grads.size === 0) throw invalidArgument('fit: the loss depends on no trainable variable. Is the model frozen?');
  const known = new Set(model.namedVariables().values());
  const stray = [...grads.keys()].find((weights) => !known.has(weights));
  if (stray === undefined) return;
  throw invalidArgument(
    `fit: the loss depends on the trainable variable '${stray.name}' (${typeOf(stray)}), which is in no public field ` +
      'of the model, and so would never be saved. Put it in one, or freeze it.',
  );
}

/** One update from one batch. Alone it is one jitted function; with replicas, two with their exchange in between. */
export class TrainStep implements Disposable {
  readonly #context: Context | undefined;
  readonly #parallel: ParallelOptimizer | undefined;
  readonly #compute: Jitted<[AnyBatch], { values: Tensor[]; grads?: Gradients }>;
  readonly #apply: Jitted<[Gradients], void>;

  constructor(model: AnyModel, measurer: Measurer, optimizer: Optimizer, parallel: ParallelOptimizer | undefined) {
    this.#context = contextOf(model);
    this.#parallel = parallel;
    const compute = ({ x, y }: AnyBatch): { values: Tensor[]; grads?: Gradients } => {
      let output: unknown;
      const { value, grads } = variableGrads(() => {
        output = inMode(model, true, () => model.forward(x));
        return measurer.loss(output, y);
      });
      checkTrained(model, grads);
      const values = [value, ...measurer.others(output, y)];
      if (parallel !== undefined) return { values, grads };
      optimizer.apply(grads);
      return { values };
    };
    this.#compute = jit(compute, { name: 'fit' });
    this.#apply = jit((grads: Gradients) => optimizer.apply(grads), { name: 'apply' });
  }

  /** Gives the batch's loss and metrics, which the caller frees. In an async context they may still be pending. */
  async run(batch: AnyBatch): Promise<Tensor[]> {
    const { values, grads } = scope(() => this.#compute(moveTo(batch, this.#context)));
    for (const value of values) keep(value);
    if (this.#parallel === undefined || grads === undefined) return values;
    const held = [...grads.values()];
    try {
      const means = await this.#parallel.average([...held]);
      held.push(...means);
      this.#apply(new Map([...grads.keys()].map((weights, index) => [weights, means[index]])));
      return values;
    } catch (error) {
      held.push(...values);
      throw error;
    } finally {
      disposeTensors(held);
    }
  }

  [Symbol.dispose](): void {
    this.#compute.dispose();
    this.#apply.dispose();
  }
}
