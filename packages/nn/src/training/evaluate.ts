import { yieldIfOverdue } from '@haft/core/internal';
import { concat, jit, keep, scope, type Tensor } from '@haft/tensor';
import { checkOptions, checkSignal, disposeTensors, mapTensors, tensorsIn } from '@haft/tensor/internal';
import type { Layer } from '../module.js';
import { type Data, isSequence, moveTo, rowSource, type Sequence, sequenceSource, sourceOf } from './batches.js';
import { checkModel, contextOf, Evaluation, noBatches } from './evaluation.js';
import { type MeasureOptions, Measurer, type Measures, type Sums } from './measures.js';

/** The options of `predict`. */
export interface PredictOptions {
  /** How many rows of plain tensors go into a batch. The default is 32. */
  readonly batchSize?: number;
  /** Stops before the next batch, with a CANCELLED error. */
  readonly signal?: AbortSignal;
}

/** The options of `evaluate`. */
export interface EvaluateOptions<Output = Tensor, Target = Tensor, Name extends string = string>
  extends MeasureOptions<Output, Target, Name>,
    PredictOptions {}

/** The model's loss and metrics over all of the data, in eval mode. The model keeps its own mode. */
export async function evaluate<X, Y, Output, Name extends string = never>(
  model: Layer<X, Output>,
  data: Data<NoInfer<X>, Y>,
  options: EvaluateOptions<NoInfer<Output>, NoInfer<Y>, Name>,
): Promise<Measures<Name>> {
  const op = 'evaluate';
  checkOptions(op, options, ['loss', 'metrics', 'batchSize', 'signal']);
  const { batchSize, signal } = options;
  checkSignal(signal, op);
  const measurer = new Measurer(op, options);
  using evaluation = new Evaluation(op, checkModel(op, model), measurer);
  const sums = await evaluation.run(sourceOf(op, data, { batchSize }), 0, () => signal?.aborted === true);
  checkSignal(signal, op);
  return measurer.results(sums as Sums);
}

/**
 * The model's output for every row of `inputs`, in eval mode. `inputs` is one large input, or an iterable (other than
 * an array, which is a tree) of batches. The model keeps its own mode.
 */
export async function predict<X, Output>(
  model: Layer<X, Output>,
  inputs: NoInfer<X> | Sequence<NoInfer<X>>,
  options: PredictOptions = {},
): Promise<Output> {
  const op = 'predict';
  checkOptions(op, options, ['batchSize', 'signal']);
  const context = contextOf(checkModel(op, model));
  const isBatched = isSequence(inputs) && !Array.isArray(inputs) && !(inputs instanceof Map);
  const source = isBatched ? sequenceSource(inputs as Sequence<X>) : rowSource(op, inputs as X, options);
  const forward = (x: X): Output => model.evaluating(() => model.forward(x));
  checkSignal(options.signal, op);
  // Compiling for one batch, such as one request to a server, would cost more than it saves.
  if (!isBatched && (source.size ?? 0) <= 1) return scope(() => ownCopy(forward(moveTo(inputs as X, context))));

  using step = jit(forward, { name: op });
  const outputs: Output[] = [];
  try {
    for await (const batch of source.pass(0)) {
      try {
        checkSignal(options.signal, op);
        outputs.push(
          mapTensors(
            scope(() => step(moveTo(batch, context))),
            keep,
          ),
        );
      } finally {
        if (source.givesAway) disposeTensors(batch);
      }
      await yieldIfOverdue();
    }
    if (outputs.length === 0) throw noBatches(op);
    const leaves = outputs.map(tensorsIn);
    let next = -1;
    return mapTensors(outputs[0], () => {
      next++;
      return concat(leaves.map((each) => each[next]));
    });
  } finally {
    disposeTensors(outputs);
  }
}

/** A model may give back its input or a variable, which the caller must not come to own. */
function ownCopy<T>(tree: T): T {
  return mapTensors(tree, (x) => x.cast(x.dtype));
}
