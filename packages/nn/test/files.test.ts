import { join } from 'node:path';
import { Adam, BatchNorm, Dense, fit, meanSquaredError, ones, Sequential, SGD, tensor, writeSafetensors } from 'haft';
import { describe, expect, test } from 'vitest';
import { failure, scratch } from '../../formats/test/support/files.js';
import { expectClose, values } from '../../haft/test/support/values.js';

const createModel = () => new Sequential([new Dense(2, 3), new BatchNorm(3)]);
const contents = (model) => [...model.namedVariables().values()].map(values);

async function fileWith(tensors, metadata?) {
  const path = join(scratch(), 'file.safetensors');
  await writeSafetensors(path, tensors, { metadata });
  return path;
}

test('a model and its optimizer go on from their files as if nothing had happened', async () => {
  const [weights, state] = ['weights', 'state'].map((name) => join(scratch(), name));
  const x = tensor([1, 2, 4, 3, 0, 7], { shape: [3, 2] });
  const step = (model, adam) => adam.minimize(() => model.forward(x).exp().sum());
  const [model, adam] = [createModel(), new Adam()];
  step(model, adam);
  adam.learningRate = 0.25;
  await Promise.all([model.saveWeights(weights), adam.saveState(state, model)]);

  const [copy, other] = [createModel(), new Adam()];
  await Promise.all([copy.loadWeights(weights), other.loadState(state, copy)]);
  expect([other.steps, other.learningRate]).toEqual([1, 0.25]);
  step(model, adam);
  step(copy, other);
  expect(contents(copy)).toEqual(contents(model));
  await expect(copy.loadWeights(state)).rejects.toEqual(
    failure('INVALID_ARGUMENT', "an optimizer's state, not weights"),
  );
});

test('loading lists every missing, extra and misshapen key at once, and changes nothing', async () => {
  const model = createModel();
  const before = contents(model);
  const path = await fileWith({
    'layers.0.kernel': ones([3, 2]),
    'layers.0.bias': ones([3], { dtype: 'int32' }),
    'layers.1.scale': ones([3]).mul(2),
    'layers.1.offset': ones([3]),
    'layers.1.running_mean': ones([3]),
  });
  const error = await model.loadWeights(path).catch((thrown) => thrown);
  expect(error.message.split('\n').slice(1, -1)).toEqual([
    "  missing: 'layers.1.mean'",
    "  missing: 'layers.1.variance'",
    "  extra: 'layers.1.running_mean'",
    "  misshapen: 'layers.0.kernel' is float32[3, 2] in the file, but float32[2, 3] here",
    "  misshapen: 'layers.0.bias' is int32[3] in the file, but float32[3] here",
  ]);
  expect(contents(model)).toEqual(before);
});

test('without strict, what both have is loaded, from any float dtype, unless that is nothing', async () => {
  const dense = new Dense(1, 2);
  await dense.loadWeights(await fileWith({ bias: tensor([1.5, 2], { dtype: 'bfloat16' }), other: ones([1]) }), {
    strict: false,
  });
  expect(values(dense.bias)).toEqual([1.5, 2]);
  const unrelated = await fileWith({ other: ones([1]) });
  await expect(dense.loadWeights(unrelated, { strict: false })).rejects.toEqual(
    failure('NOT_FOUND', "missing: 'bias'"),
  );
});

// These spell out version 1 as the manual does. They must pass unchanged in every later release.
describe('a checkpoint of version 1', () => {
  const random = { key: '-5', generators: {} };
  const position = {
    history: [{ epoch: 1, steps: 2, train: { loss: { number: 'Infinity' } } }],
    random,
    epoch: { batches: 1, sums: { examples: 1, totals: [[10]] }, randomAtStart: random },
    measures: ['loss'],
    batchesPerEpoch: 2,
    startingRate: 0.5,
  };
  const checkpointWith = (metadata = {}) =>
    fileWith(
      {
        'weights/kernel': tensor([[3]]),
        'optimizer/steps': tensor(3n),
        'optimizer/learningRate': tensor(0.125, { dtype: 'float64' }),
        'optimizer/velocity/kernel': tensor([[2]]),
      },
      { 'haft.format': 'fit', 'haft.version': '1', 'haft.position': JSON.stringify(position), ...metadata },
    );
  async function resume(checkpoint, learningRate = 0.5) {
    const model = new Dense(1, 1, { useBias: false });
    const optimizer = new SGD({ learningRate, momentum: 0.5 });
    const data = { x: tensor([[9], [1]]), y: tensor([9, 1]) };
    const options = {
      optimizer,
      loss: meanSquaredError,
      epochs: 2,
      batchSize: 1,
      shuffle: false,
      checkpoint,
      quiet: true,
    };
    return { history: await fit(model, data, options), kernel: model.kernel };
  }

  test('resumes', async () => {
    // The one step that is left has a loss of (3 - 1)² and a gradient of 4.
    const { history, kernel } = await resume(await checkpointWith());
    expectClose(kernel, 3 + 0.5 * 2 - 0.125 * 4);
    expect(history).toEqual([
      { epoch: 1, steps: 2, train: { loss: Infinity } },
      { epoch: 2, steps: 4, train: { loss: 7 } },
    ]);
  });

  test('gives way to a learning rate that the program has changed', async () => {
    expectClose((await resume(await checkpointWith(), 0.01)).kernel, 3 + 0.5 * 2 - 0.01 * 4);
  });

  test('gives its weights and its optimizer by themselves', async () => {
    const [path, model, sgd] = [
      await checkpointWith(),
      new Dense(1, 1, { useBias: false }),
      new SGD({ momentum: 0.5 }),
    ];
    await model.loadWeights(path);
    await sgd.loadState(path, model);
    expect([model.kernel.item(), ...sgd.variables.map((each) => each.item())]).toEqual([3, 3n, 0.125, 2]);
  });

  test.each([
    ['FAILED_PRECONDITION', 'Update Haft', { 'haft.version': '2' }],
    ['INVALID_ARGUMENT', 'holds weights, not a checkpoint', { 'haft.format': 'weights' }],
    ['DATA_LOSS', 'is damaged', { 'haft.position': '{"history":[]}' }],
    [
      'FAILED_PRECONDITION',
      '5 batches in an epoch, not 2',
      { 'haft.position': JSON.stringify({ ...position, batchesPerEpoch: 5 }) },
    ],
  ])('changed, is %s: %s', async (code, text, metadata) => {
    await expect(resume(await checkpointWith(metadata))).rejects.toEqual(failure(code, text));
  });
});
