import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  Adam,
  crossEntropy,
  Dataset,
  Dense,
  Dropout,
  evaluate,
  fit,
  Layer,
  meanAbsoluteError,
  meanSquaredError,
  memory,
  metrics,
  ones,
  predict,
  randomNormal,
  range,
  relu,
  Sequential,
  SGD,
  setSeed,
  tensor,
  variable,
  zeros,
} from 'haft';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { failure, scratch } from '../../formats/test/support/files.js';
import { alwaysQueuedContext, holdComputeThread } from '../../haft/test/support/queues.js';
import { expectClose, values } from '../../haft/test/support/values.js';
import { recorded, toTensors } from './recorded.js';

/** `y = w · x`, from w = 0. */
const line = () => new Dense(1, 1, { useBias: false, kernelInitializer: zeros });
const rows = (x, y) => ({ x: tensor(x).expandDims(1), y: tensor(y) });
const descend = (options = {}) => ({
  optimizer: new SGD({ learningRate: 0.25 }),
  loss: meanSquaredError,
  quiet: true,
  ...options,
});

describe('fit', () => {
  test('learns, reports each epoch, and frees all that it made', async () => {
    const log = vi.spyOn(console, 'log').mockImplementation(() => {});
    onTestFinished(() => log.mockRestore());
    setSeed(1);
    const [x, folder] = [randomNormal([300, 2]), scratch()];
    const y = x.prod(1).greater(0).cast('int32');
    const model = new Sequential([new Dense(2, 32), relu, new Dense(32, 2)]);
    const optimizer = new Adam({ learningRate: 0.03 });
    optimizer.namedVariables(model);
    const before = memory().tensors;
    const history = await fit(
      model,
      { x, y },
      {
        optimizer,
        loss: crossEntropy,
        metrics: { 'right <%>': metrics.accuracy },
        epochs: 12,
        validation: 0.2,
        earlyStopping: { patience: 12, restoreBest: true },
        checkpoint: join(folder, 'run'),
        plot: join(folder, 'curves.svg'),
      },
    );
    expect(memory().tensors).toBeLessThanOrEqual(before);
    expect(history.at(-1)).toMatchObject({ epoch: 12, steps: 12 * Math.ceil(240 / 32) });
    expect(history.at(-1).validation['right <%>']).toBeGreaterThan(0.9);
    expect(model.training).toBe(false);
    expect(log.mock.calls[0][0]).toMatch(/^epoch {2}1\/12 {2}[\d.]+s {2}loss 0\.\d{4} .* \| {2}validation loss/);

    const svg = readFileSync(join(folder, 'curves.svg'), 'utf8');
    expect(svg).toContain('>right &#60;%&#62;</text>');
    const curves = [...svg.matchAll(/class="(\w+)" points="([^"]*)"/g)];
    expect(curves.map(([, series]) => series)).toEqual(['train', 'validation', 'train', 'validation']);
    // Heights in the picture are a straight-line function of the losses.
    const heights = curves[0][2].split(' ').map((point) => Number(point.split(',')[1]));
    const shares = (list) => list.map((each) => (each - list[0]) / (list.at(-1) - list[0]));
    expectClose(shares(heights), shares(history.map(({ train }) => train.loss)), 0.01);
  });

  const batches = () => [rows([1, 1], [2, 2]), rows([1], [4])];
  async function* stream() {
    yield* batches();
  }
  async function* endless() {
    for (;;) yield* batches();
  }

  test.each([
    ['tensors', () => rows([1, 1, 1], [2, 2, 4]), { batchSize: 2, shuffle: false }],
    ['an array', batches, {}],
    ['a dataset', () => Dataset.fromTensors(rows([1, 1, 1], [2, 2, 4])).batch(2), {}],
    ['a function that starts an async generator', () => stream, {}],
    ['endless data', () => endless, { stepsPerEpoch: 2 }],
  ])('takes %s, and weights each batch by its size', async (_, data, options) => {
    // Each step takes w half-way to its target: 0, 1, 2.5, 2.25, 3.125.
    const model = line();
    const history = await fit(model, data(), descend({ ...options, epochs: 2 }));
    expect(model.kernel.item()).toBe(3.125);
    expect(history.map(({ train }) => train.loss)).toEqual([(2 * 4 + 9) / 3, (2 * 0.25 + 1.75 ** 2) / 3]);
  });

  test('shows each row once an epoch, in a new order, and never one that is held out', async () => {
    class Recorder extends Layer {
      w = variable(0);
      seen = variable(zeros([40]), { trainable: false });
      clock = variable(0, { trainable: false });
      forward(x) {
        if (this.training) this.seen.scatterUpdate(x.cast('int32'), this.clock.assignAdd(1).expandDims());
        return x.mul(this.w);
      }
    }
    const [model, x, orders] = [new Recorder(), range(0, 40), []];
    const onEpochEnd = () => orders.push(values(model.seen));
    const options = {
      epochs: 2,
      batchSize: 1,
      validation: 0.25,
      metrics: { row: (_, y) => y },
      loss: (out) => out.mul(0),
    };
    const [{ validation }] = await fit(model, { x, y: x }, descend({ ...options, onEpochEnd }));
    const heldOut = [...orders[1].keys()].filter((row) => orders[1][row] === 0);
    expect(orders[1].filter((time) => time > 30)).toHaveLength(30);
    expect(validation.row).toBe(heldOut.reduce((a, b) => a + b) / 10);
    expect(orders[1].map((time) => Math.max(time - 30, 0))).not.toEqual(orders[0]);
  });

  test.each([
    [{}, 2],
    [{ restoreBest: false }, 3.5],
    [{ monitor: 'near', better: 'higher' }, 2],
  ])('stops early with %j', async (options, kept) => {
    // w goes 2, 3, 3.5, away from the 2 that validation wants.
    const model = line();
    const near = (output, y) => meanAbsoluteError(output, y).neg();
    const stopping = { validation: rows([1], [2]), metrics: { near }, earlyStopping: { patience: 2, ...options } };
    const history = await fit(model, rows([1], [4]), descend({ epochs: 9, ...stopping }));
    expect(history.map(({ validation }) => validation.loss)).toEqual([0, 1, 2.25]);
    expect(model.kernel.item()).toBe(kept);
  });

  test('lets timers run, and an abort stops it', async () => {
    const controller = new AbortController();
    const onEpochEnd = () => setTimeout(() => controller.abort(), 0).unref();
    const [batch] = batches();
    function* forEver(epoch) {
      do yield batch;
      while (epoch > 0);
    }
    const run = fit(line(), forEver, descend({ epochs: 2, onEpochEnd, signal: controller.signal }));
    await expect(run).rejects.toEqual(failure('CANCELLED', 'stopped after'));
  });

  test('waits for an async context without blocking, and reports a failure in it', async () => {
    const context = alwaysQueuedContext();
    const on = (tree) => ({ x: tree.x.to(context), y: tree.y.to(context) });
    const model = new Dense(1, 1, { useBias: false, kernelInitializer: zeros, context });
    const data = batches().map(on);
    using release = holdComputeThread();
    const run = fit(model, data, descend({ epochs: 2, validation: data }));
    expect(await Promise.race([run, new Promise((resolve) => setTimeout(resolve, 20, 'waiting'))])).toBe('waiting');
    release();
    await run;
    expect(await (await predict(model, data[0].x, { batchSize: 1 })).toArray()).toEqual([[3.125], [3.125]]);

    const labels = { x: data[0].x, y: tensor([0, 5], { dtype: 'int32', context }) };
    const failing = fit(new Dense(1, 2, { context }), labels, descend({ loss: crossEntropy, epochs: 2 }));
    await expect(failing).rejects.toEqual(failure('INVALID_ARGUMENT', 'label 5 is not in [0, 2)'));
  });

  test('averages the gradients and measures of replicas, of which only the first writes', async () => {
    const waiting = [];
    const exchange = (combine) => (rank) => (tensors) =>
      new Promise((resolve) => {
        waiting[rank] = { tensors, resolve };
        if (!waiting[0] || !waiting[1]) return;
        const [first, second] = waiting.splice(0);
        for (const each of [first, second]) each.resolve(first.tensors.map((x, i) => combine(x, second.tensors[i])));
      });
    const [average, broadcast] = [exchange((a, b) => a.add(b).div(2)), exchange((a) => a.add(0))];
    const [models, folder] = [[line(), new Dense(1, 1, { useBias: false })], scratch()];
    const replica = (model, rank) => {
      const optimizer = { optimizer: descend().optimizer, rank, average: average(rank), broadcast: broadcast(rank) };
      return fit(
        model,
        rows([1], [2 + 4 * rank]),
        descend({ optimizer, epochs: 2, checkpoint: join(folder, `${rank}`) }),
      );
    };
    const histories = await Promise.all(models.map(replica));
    expect(models.map(({ kernel }) => kernel.item())).toEqual([3, 3]);
    for (const history of histories) expect(history.map(({ train }) => train.loss)).toEqual([20, 8]);
    await line().loadWeights(join(folder, '0'));
    await expect(line().loadWeights(join(folder, '1'))).rejects.toEqual(failure('NOT_FOUND', 'Cannot read'));
  });

  class Secretive extends Layer {
    #dense = line();
    forward(x) {
      return this.#dense.forward(x);
    }
  }

  test.each([
    ['the loss is NaN at batch 1 of epoch 1', () => [line(), rows([Number.NaN], [1]), descend()]],
    ['not float32[2, 1], float32[1]', () => [line(), rows([1, 2], [1]), descend()]],
    ['needs batch(size)', () => [line(), [{ x: ones([1]), y: ones([]) }], descend()]],
    ['expected { x, y }', () => [line(), [{ images: ones([1]) }], descend()]],
    ['x must be a tensor', () => [line(), { x: [[1]], y: ones([1]) }, descend()]],
    ['has no examples', () => [line(), [], descend()]],
    ['Pass a function that starts it', () => [line(), stream(), descend({ epochs: 2 })]],
    ['Shuffle and batch a dataset itself', () => [line(), batches(), descend({ batchSize: 2 })]],
    ['leave some of the 2 rows', () => [line(), rows([1, 2], [1, 2]), descend({ validation: 0.1 })]],
    ["no option 'epoch'", () => [line(), batches(), descend({ epoch: 2 })]],
    ['such as new Adam()', () => [line(), batches(), descend({ optimizer: 'adam' })]],
    ['such as crossEntropy', () => [line(), batches(), descend({ loss: 'mse' })]],
    ['{ accuracy: metrics.accuracy }', () => [line(), batches(), descend({ metrics: ['accuracy'] })]],
    [
      'monitor must be one of loss',
      () => [line(), batches(), descend({ earlyStopping: { patience: 1, monitor: 'f1' } })],
    ],
    ['Is the model frozen?', () => [line().freeze(), batches(), descend()]],
    ['no public field', () => [new Secretive(), batches(), descend()]],
  ])('names a mistake: %s', async (text, args) => {
    await expect(fit(...args())).rejects.toEqual(failure('INVALID_ARGUMENT', text));
  });
});

test.each(recorded('keras', 'metrics'))("evaluate gives Keras's $metric, over uneven batches", async (each) => {
  const named = Reflect.get(metrics, each.metric);
  const data = toTensors({ x: each.output, y: each.target });
  const options = {
    loss: (output) => output,
    metrics: { value: each.args ? named(...each.args) : named },
    batchSize: 8,
  };
  const { value } = await evaluate(new Dropout(0.5), data, options);
  expectClose([value], each.value);
});

describe('predict', () => {
  class Pair extends Layer {
    dropout = new Dropout(0.5);
    forward({ a, b }) {
      return { sum: this.dropout.forward(a.add(b)), first: a };
    }
  }
  const inputs = (count) => ({ a: range(0, count), b: ones([count]) });

  test.each([0, 1, 70])('gives all %i rows in eval mode, and leaves the mode and the input alone', async (count) => {
    const [model, x] = [new Pair(), inputs(count)];
    const before = memory().tensors;
    const { sum, first } = await predict(model, x);
    expect(values(sum)).toEqual(Array.from({ length: count }, (_, row) => row + 1));
    for (const each of [sum, first]) each.dispose();
    expect(memory().tensors).toBeLessThanOrEqual(before);
    expect([model.dropout.training, x.a.isDisposed]).toEqual([true, false]);
  });

  test('takes a dataset of batches', async () => {
    const { sum } = await predict(new Pair(), Dataset.fromTensors(inputs(3)).batch(2));
    expect(values(sum)).toEqual([1, 2, 3]);
  });
});
