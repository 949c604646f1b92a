import { join } from 'node:path';
import { Adam, loadSavedModel, saveGraphDef, saveSavedModel, variableGrads } from 'haft';
import { expect, test } from 'vitest';
import { MADE } from '../../../packages/formats/test/support/checkpoints.js';
import { scratch } from '../../../packages/formats/test/support/files.js';
import { NETWORKS } from '../../../packages/haft/test/support/networks.js';
import { runCaptured } from '../../scripts/src/support/programs.mjs';
import { pythonWith } from '../../scripts/src/support/pythons.mjs';
import { problemsInTensorFlow } from '../support/models.js';
import { askPython, encode, encodeAll } from '../support/python.js';

const signature = 'serving_default';

async function runOf(model, x) {
  const expected = { output_0: await encode(model.forward(x)) };
  return { signature, inputs: { x: await encode(x) }, fetches: ['output_0'], expected };
}

async function gradientRunOf(model, x) {
  const { grads } = variableGrads(() => model.forward(x).sum());
  const named = [...model.namedVariables()].filter(([, variable]) => grads.has(variable));
  const expected = await encodeAll(Object.fromEntries(named.map(([name, variable]) => [name, grads.get(variable)])));
  return { signature, inputs: { x: await encode(x) }, expected, rtol: 1e-3, atol: 1e-3 };
}

test('TensorFlow gives Haft’s outputs at two batch sizes, and its gradients', async () => {
  const checks = [];
  for (const [name, { make, spec, example }] of Object.entries(NETWORKS)) {
    const model = make();
    // Training moves the weights and the running statistics off their starting values.
    new Adam({ learningRate: 0.01 }).minimize(() => model.forward(example(3)).square().mean());
    const [path, frozen, resave] = ['model', 'model.pb', 'again'].map((file) => join(scratch(), file));
    await saveSavedModel(path, model, { x: spec });
    await saveGraphDef(frozen, model, { x: spec });
    model.eval();
    const runs = [await runOf(model, example(1)), await runOf(model, example(5))];
    const gradientRuns = [await gradientRunOf(model, example(2))];
    checks.push(
      { name, request: { path, loader: 'objects', runs, resave } },
      { name, request: { path, loader: 'session', runs } },
      { name, request: { path: frozen, loader: 'graph', runs } },
      { name: `${name}, saved again by TensorFlow`, request: { path: resave, loader: 'objects', runs } },
      { name: `the gradients of ${name}`, request: { path, loader: 'objects', gradients: true, runs: gradientRuns } },
    );
  }
  expect(await problemsInTensorFlow(checks)).toEqual([]);
});

test('a fine-tuned model has its new weights in TensorFlow, under their names', async () => {
  using model = await loadSavedModel(join(MADE, 'keras-mlp/model'));
  const adam = new Adam({ learningRate: 0.1 });
  adam.minimize(() => Object.values(model.variables).reduce((sum, v) => v.square().sum().add(sum), 0));
  const path = join(scratch(), 'model');
  await saveSavedModel(path, model);
  const [{ variables }] = await askPython('tensorflow', 'run_model.py', [{ path, loader: 'objects', runs: [] }]);
  const described = Object.entries(model.variables).map(async ([name, v]) => [
    name,
    { trainable: v.trainable, ...(await encode(v)) },
  ]);
  expect(variables).toEqual(Object.fromEntries(await Promise.all(described)));
});

test('saved_model_cli shows and runs a model', async () => {
  const path = join(scratch(), 'model');
  const { make, spec } = NETWORKS['an LSTM'];
  const model = make().eval();
  await saveSavedModel(path, ({ ids }) => ({ logits: model.forward(ids), total: ids.sum() }), { ids: spec });
  const python = await pythonWith('tensorflow');
  const cli = (...args) =>
    runCaptured(python, ['-m', 'tensorflow.python.tools.saved_model_cli', ...args, '--dir', path]);
  const shown = await cli('show', '--all');
  expect(shown).toEqual({
    status: 0,
    log: expect.stringMatching(/inputs\['ids'\].*\s+dtype: DT_INT32\s+shape: \(-1, -1\)/),
  });
  const ran = await cli('run', '--tag_set', 'serve', '--signature_def', signature, '--input_exprs', 'ids=[[20, 22]]');
  expect(ran).toEqual({ status: 0, log: expect.stringContaining('Result for output key total:\n42') });
});
