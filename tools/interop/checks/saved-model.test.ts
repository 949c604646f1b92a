import { join } from 'node:path';
import { loadGraphDef, loadSavedModel, saveGraphDef, saveSavedModel } from 'haft';
import { expect, test } from 'vitest';
import { allFixtures } from '../../../packages/formats/test/support/checkpoints.js';
import { scratch } from '../../../packages/formats/test/support/files.js';
import { readValues } from '../../../packages/formats/test/support/models.js';
import { PROGRAMS } from '../../../packages/formats/test/support/programs.js';
import { problemsInTensorFlow } from '../support/models.js';
import { encodeAll } from '../support/python.js';

const signature = 'serving_default';

function inBothLoaders(name, path, runs) {
  return ['objects', 'session'].map((loader) => ({ name, request: { path, loader, runs } }));
}

test('TensorFlow runs all that a trace can hold', async () => {
  const checks = [];
  for (const [name, make] of Object.entries(PROGRAMS)) {
    const { fn, inputs, feeds, needs } = make();
    const folder = scratch();
    const [model, ...graphs] = ['model', 'graph.pb', 'graph.pbtxt'].map((file) => join(folder, file));
    await saveSavedModel(model, fn, inputs);
    const runs = [];
    for (const feed of feeds) {
      const expected = await encodeAll(fn(feed));
      runs.push({ signature, inputs: await encodeAll(feed), fetches: Object.keys(expected), expected });
    }
    checks.push(...inBothLoaders(name, model, runs));
    for (const path of needs ? [] : graphs) {
      await saveGraphDef(path, fn, inputs);
      checks.push({ name, request: { path, loader: 'graph', runs } });
    }
  }
  expect(await problemsInTensorFlow(checks)).toEqual([]);
});

/** A graph has no signatures, so each run's feeds and fetches make one. */
async function exportGraph(path, source, runs) {
  using graph = await loadGraphDef(source);
  const signatures = runs.map(({ inputs, expected }, index) => {
    const fn = (feeds) => graph.runSync(feeds, Object.keys(expected));
    return [`run${index}`, { fn, inputs }];
  });
  await saveSavedModel(path, Object.fromEntries(signatures));
}

test('TensorFlow gives its own answers for each model that Haft has loaded and exported again', async () => {
  const checks = [];
  for (const { name, kind, folder, path, runs: recorded, rtol, atol } of allFixtures()) {
    if (kind === 'checkpoint') continue;
    const read = async (files) => encodeAll(await readValues(folder, files));
    const runs = [];
    for (const [index, run] of recorded.entries()) {
      const { signature = `run${index}`, inputs, outputs } = run;
      runs.push({ signature, inputs: await read(inputs), expected: await read(outputs), rtol, atol });
    }
    const copy = join(scratch(), 'model');
    if (kind === 'graph_def') {
      await exportGraph(copy, join(folder, path), runs);
    } else {
      using model = await loadSavedModel(join(folder, path));
      await saveSavedModel(copy, model);
    }
    checks.push(...inBothLoaders(name, copy, runs));
  }
  expect(await problemsInTensorFlow(checks)).toEqual([]);
});
