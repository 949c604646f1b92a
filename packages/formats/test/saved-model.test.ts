import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as haft from 'haft';
import { Adam, createContext, grad, jit, loadSavedModel, memory, scope, tensor, variableGrads } from 'haft';
import { describe, expect, test } from 'vitest';
import { inspectSavedModel } from '../dist/internal.js';
import { copyOf, MADE, readFixture } from './support/checkpoints.js';
import { failure, scratch } from './support/files.js';
import { FLOAT, node, placeholder, signature, writeModel } from './support/graphs.js';
import { readValues } from './support/models.js';

const pathOf = (name: string) => join(MADE, name, 'model');

/** A fixture's model, the inputs of its first run, and a loss of that run's outputs. */
async function load(name: string, options?) {
  const { folder, runs } = readFixture(name);
  const model = await loadSavedModel(pathOf(name), options);
  const loss = (inputs) => {
    const outputs = Object.values(model.runSync(inputs, { signature: runs[0].signature }));
    return outputs
      .find(({ dtype }) => dtype === 'float32')
      .square()
      .mean();
  };
  return { model, loss, inputs: await readValues(folder, runs[0].inputs) };
}

describe('signatures', () => {
  test('give dtypes and partial shapes', async () => {
    using model = await loadSavedModel(pathOf('module-shapes'));
    expect(Object.keys(model.signatures)).toEqual(['serving_default']);
    expect(model.signatures.serving_default.inputs).toEqual({
      steps: { dtype: 'int32', shape: [] },
      x: { dtype: 'float32', shape: [null, 40] },
    });
  });

  const steps = tensor(1, { dtype: 'int32' });
  test.each([
    [{ steps }, "no value was given for 'x'"],
    [{ steps, x: haft.zeros([1, 40]), z: steps }, "there is no input 'z'"],
    [{ steps, x: haft.zeros([1, 4]) }, 'must be float32[?, 40], not float32[1, 4]'],
    [{ steps: tensor(1), x: haft.zeros([1, 40]) }, 'must be int32[], not float32[]'],
    [{ steps: 1, x: haft.zeros([1, 40]) }, "'steps' must be a tensor"],
  ])('are in the message for wrong inputs %#', async (inputs, message) => {
    using model = await loadSavedModel(pathOf('module-shapes'));
    for (const text of [message, 'serving_default(steps: int32[], x: float32[?, 40]) -> (']) {
      await expect(model.run(inputs)).rejects.toEqual(failure('INVALID_ARGUMENT', text));
    }
  });

  test('are listed when the name is wrong', async () => {
    using model = await loadSavedModel(pathOf('tf1-references'));
    const run = model.run({}, { signature: 'toString' });
    await expect(run).rejects.toEqual(failure('INVALID_ARGUMENT', "It has: 'serving_default', 'train'."));
  });

  test('may have inputs that can be left out', async () => {
    const two = 'defaults { key: "b" value { dtype: DT_FLOAT float_val: 2 } }';
    const graph = [placeholder('a'), placeholder('b'), placeholder('c'), node('y', 'Sub', ['a', 'b'])];
    using model = await loadSavedModel(writeModel(graph, signature('f', { a: 'a', b: 'b', c: 'c' }, { y: 'y' }, two)));
    expect((await model.run({ a: tensor(7) })).y.item()).toBe(5);
    expect((await model.run({ b: tensor(1), a: tensor(7) })).y.item()).toBe(6);
  });

  test('take a sparse tensor as its parts', async () => {
    const names = 'values_tensor_name: "v:0" indices_tensor_name: "i:0" dense_shape_tensor_name: "s:0"';
    const sparse = `inputs { key: "x" value { dtype: DT_FLOAT coo_sparse { ${names} } } }`;
    const graph = [...['v', 'i', 's'].map(placeholder), node('y', 'Neg', ['v'], { T: FLOAT })];
    using model = await loadSavedModel(writeModel(graph, signature('f', {}, { y: 'y:0' }, sparse)));
    expect(Object.keys(model.signatures.f.inputs)).toEqual(['x/indices', 'x/values', 'x/dense_shape']);
    expect((await model.run({ 'x/values': tensor([4]) })).y.item()).toBe(-4);
  });
});

test('tags pick a meta graph', async () => {
  const { tags, tagSets } = await inspectSavedModel(pathOf('tf1-saved-model'));
  expect([tags, tagSets.length]).toEqual([['serve'], 2]);
  const other = tagSets.find((each) => !each.includes('serve'));
  expect((await inspectSavedModel(pathOf('tf1-saved-model'), { tags: other })).tags).toEqual(other);
  const loading = loadSavedModel(pathOf('tf1-saved-model'), { tags: ['tpu'] });
  await expect(loading).rejects.toEqual(failure('NOT_FOUND', '[serve]'));
});

test('a run moves its inputs to the model’s context', async () => {
  const context = createContext({ device: 'reference' });
  const { model, inputs, loss } = await load('keras-mlp', { context });
  for (const output of Object.values(await model.run(inputs))) expect(output.device).toBe(context.deviceName);
  expect(Object.values(grad(loss)(inputs))[0].device).toBe(Object.values(inputs)[0].device);
});

test('an aborted run is cancelled, and changes nothing', async () => {
  using model = await loadSavedModel(pathOf('tf1-references'));
  const inputs = { ids: tensor([1], { dtype: 'int32' }) };
  const run = model.run(inputs, { signature: 'train', signal: AbortSignal.abort() });
  await expect(run).rejects.toEqual(failure('CANCELLED', 'aborted'));
  expect((await model.run(inputs, { signature: 'train' })).total.item()).toBe(1);
});

test('two loads of a model share no state', async () => {
  for (const _ of [1, 2]) {
    const model = await loadSavedModel(pathOf('module-reloaded'));
    expect((await model.run({ words: tensor(['b']) })).counts.item()).toBe(41n);
  }
});

test('no scope frees a model, runs leak nothing, and dispose frees it all', async () => {
  const before = memory();
  await scope(async () => {
    const { model, inputs, loss } = await scope(async () => load('keras-lstm'));
    const first = scope(() => loss(inputs).item());
    const settled = memory();
    expect(scope(() => loss(inputs).item())).toBe(first);
    expect(memory().tensors).toBeLessThanOrEqual(settled.tensors);
    model.dispose();
    expect(() => loss(inputs)).toThrow(failure('FAILED_PRECONDITION', 'disposed'));
  });
  expect(memory().bytes).toBeLessThanOrEqual(before.bytes);
});

describe('variables', () => {
  const trainable = ({ variables }) => Object.entries(variables).map(([name, each]) => [name, each.trainable]);

  test('have the names and trainability that Python gave them', async () => {
    using keras = await loadSavedModel(pathOf('keras-cnn-batchnorm'));
    expect(trainable(keras)).toContainEqual(['batch_normalization/gamma', true]);
    expect(trainable(keras)).toContainEqual(['batch_normalization/moving_mean', false]);
    using old = await loadSavedModel(pathOf('tf1-references'));
    expect(trainable(old)).toContainEqual(['rows/part_1', true]);
    expect(trainable(old)).toContainEqual(['rows/part_1/Momentum', false]);
    using reloaded = await loadSavedModel(pathOf('module-reloaded'));
    expect(trainable(reloaded)).toEqual([['scale', true]]);
  });

  test.each(['keras-mlp', 'keras-lstm', 'tf1-saved-model'])(
    'of %s have the gradients that differences give',
    async (name) => {
      const { inputs, loss } = await load(name);
      const { grads } = variableGrads(() => loss(inputs));
      const step = 2e-3;
      for (const [variable, gradient] of grads) {
        const [start, norm] = [variable.read(), gradient.square().sum().sqrt().item()];
        const [above, below, _] = [step, -step, 0].map((distance) => {
          variable.assign(start.add(gradient.mul(distance / norm)));
          return loss(inputs).item();
        });
        expect(Math.abs((above - below) / (2 * step) - norm), variable.name).toBeLessThan(0.02 * norm + 1e-3);
      }
      expect(grads.size).toBeGreaterThan(3);
    },
  );

  test('are trained under jit, saved, and loaded into another copy', async () => {
    const { model, inputs, loss } = await load('keras-cnn-batchnorm');
    const frozen = model.variables['batch_normalization/moving_mean'].dataSync();
    const before = loss(inputs).item();
    const adam = new Adam({ learningRate: 1e-3 });
    const step = jit((batch) => adam.minimize(() => loss(batch)));
    for (let i = 0; i < 20; i++) step(inputs);
    expect(loss(inputs).item()).toBeLessThan(before / 2);
    expect(model.variables['batch_normalization/moving_mean'].dataSync()).toEqual(frozen);

    const prefix = join(scratch(), 'tuned');
    await haft.saveCheckpoint(prefix, model.variables);
    const copy = await load('keras-cnn-batchnorm');
    await haft.loadCheckpoint(prefix, copy.model.variables);
    expect(copy.loss(inputs).item()).toBe(loss(inputs).item());
  });

  test('cannot be missing', async () => {
    const folder = join(copyOf('keras-mlp'), 'model');
    rmSync(join(folder, 'variables'), { recursive: true });
    await expect(loadSavedModel(folder)).rejects.toEqual(failure('NOT_FOUND', 'variables is missing'));
    expect((await inspectSavedModel(folder)).variables.get('dense/bias')).toMatchObject({ trainable: true });
  });
});

test('a signature that changes state does so in every call of a jitted function', async () => {
  using model = await loadSavedModel(pathOf('module-reloaded'));
  const count = jit((words) => model.runSync({ words }).counts);
  expect([1, 2].map(() => count(tensor(['b'])).item())).toEqual([41n, 42n]);
});

test('branches that do not fit a shape work under grad and jit', async () => {
  const { inputs, model } = await load('module-shapes');
  const steps = tensor(1, { dtype: 'int32' });
  const slope = grad((x) => model.runSync({ x, steps }).y.sum());
  for (const each of [slope, jit(slope)]) expect([...each(inputs.x).dataSync()]).toEqual(new Array(80).fill(1));
});

test('unsupported ops are all listed at load, unless no signature reaches them', async () => {
  const folder = writeModel(
    [
      placeholder('x'),
      node('a', 'Odd', ['x']),
      node('b', 'Even', ['a']),
      node('c', 'Unreached'),
      node('y', 'Neg', ['x']),
    ],
    signature('bad', { x: 'x:0' }, { y: 'b:0' }),
    signature('good', { x: 'x:0' }, { y: 'y:0' }),
  );
  await expect(loadSavedModel(folder)).rejects.toEqual(failure('UNIMPLEMENTED', 'does not run: Even, Odd.'));
  expect((await inspectSavedModel(folder)).unsupportedOps).toEqual(['Even', 'Odd']);
  using model = await loadSavedModel(folder, { signatures: ['good'] });
  expect((await model.run({ x: tensor(1) })).y.item()).toBe(-1);
});

describe.each([
  ['model.keras', `PK\x03\x04${'\0'.repeat(26)}metadata.json`, '.export('],
  ['model.h5', '\x89HDF\r\n\x1a\n', '.export('],
  ['model.tflite', '\x1c\0\0\0TFL3', 'TensorFlow Lite'],
  ['model.onnx', '\x08\x07\x12\x07pytorch', 'ONNX'],
  ['model.json', '{"format": "graph-model", "modelTopology": {}}', 'TensorFlow.js'],
])('%s', (name, content, advice) => {
  test('is recognised by its name, its content or its folder', async () => {
    const folder = join(scratch(), 'export');
    mkdirSync(folder);
    const [named, renamed] = [join(folder, name), join(scratch(), 'model.pb')];
    writeFileSync(named, '');
    writeFileSync(renamed, content, 'latin1');
    for (const path of [named, renamed, folder]) {
      for (const loader of [loadSavedModel, haft.loadGraphDef]) {
        await expect(loader(path)).rejects.toEqual(failure('INVALID_ARGUMENT', advice));
      }
    }
  });
});

test('a path that holds no model is explained', async () => {
  const folder = scratch();
  await expect(loadSavedModel(join(folder, 'absent'))).rejects.toEqual(failure('NOT_FOUND', 'does not exist'));
  await expect(loadSavedModel(folder)).rejects.toEqual(failure('NOT_FOUND', 'no saved_model.pb'));
  const frozen = loadSavedModel(join(MADE, 'graph-cnn-binary/model.pb'));
  await expect(frozen).rejects.toEqual(failure('INVALID_ARGUMENT', 'loadGraphDef'));
  writeFileSync(
    join(folder, 'saved_model.pb'),
    readFileSync(join(pathOf('keras-mlp'), 'saved_model.pb')).subarray(0, 999),
  );
  await expect(loadSavedModel(folder)).rejects.toEqual(failure('DATA_LOSS', 'saved_model.pb'));
});
