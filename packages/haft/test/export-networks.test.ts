import { join } from 'node:path';
import { Dense, Dropout, Layer, loadGraphDef, loadSavedModel, saveGraphDef, saveSavedModel, tensor } from 'haft';
import { expect, test } from 'vitest';
import { scratch } from '../../formats/test/support/files.js';
import { NETWORKS } from './support/networks.js';
import { expectClose, values } from './support/values.js';

test.each(Object.keys(NETWORKS))('%s exports in one call, and reloads for any batch size', async (name) => {
  const { make, spec, example } = NETWORKS[name];
  using model = make();
  const [folder, file] = ['model', 'model.pb'].map((each) => join(scratch(), each));
  await saveSavedModel(folder, model, { x: spec });
  await saveGraphDef(file, model, { x: spec });
  using loaded = await loadSavedModel(folder);
  using frozen = await loadGraphDef(file);
  expect(Object.keys(loaded.variables)).toEqual([...model.namedVariables().keys()].sort());
  for (const x of [example(1), example(4)]) {
    const expected = values(model.eval().forward(x));
    expectClose((await loaded.run({ x })).output_0, expected, 1e-4);
    expectClose((await frozen.run({ x }, ['output_0'])).output_0, expected, 1e-4);
  }
});

test('a model of several inputs is given them by name, and keeps the modes that it had', async () => {
  class Pair extends Layer {
    dropout = new Dropout(0.5);
    resting = new Dense(1, 1).eval();
    forward({ a, b }) {
      return { difference: this.dropout.forward(a.sub(b)) };
    }
  }
  const [model, folder] = [new Pair(), join(scratch(), 'model')];
  const spec = { dtype: 'float32', shape: [null] } as const;
  await saveSavedModel(folder, model, { a: spec, b: spec });
  expect([model.training, model.dropout.training, model.resting.training]).toEqual([true, true, false]);
  using loaded = await loadSavedModel(folder);
  expect(values((await loaded.run({ a: tensor([5, 7]), b: tensor([1, 2]) })).difference)).toEqual([4, 5]);
});
