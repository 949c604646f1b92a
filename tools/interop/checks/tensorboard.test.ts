import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { Dense, fit, meanAbsoluteError, meanSquaredError, randomNormal, SGD, TensorBoardWriter } from 'haft';
import { expect, test } from 'vitest';
import { scratch } from '../../../packages/formats/test/support/files.js';
import { askPython } from '../support/python.js';

test("TensorBoard's reader loads a run that crashed and was resumed, with each step once", async () => {
  const [logDir, folder] = [scratch(), scratch()];
  const [checkpoint, earlier] = [join(folder, 'last'), join(folder, 'earlier')];
  const data = { x: randomNormal([8, 2], { seed: 1 }), y: randomNormal([8], { seed: 2 }) };
  const measures = { loss: meanSquaredError, metrics: { mae: meanAbsoluteError } };
  const train = (epochs) =>
    fit(new Dense(2, 1), data, {
      ...measures,
      optimizer: new SGD(),
      epochs,
      batchSize: 4,
      validation: data,
      checkpoint,
      logDir,
      quiet: true,
    });
  await train(1);
  copyFileSync(checkpoint, earlier);
  await train(2);
  // As if the second epoch had been logged, but not saved.
  copyFileSync(earlier, checkpoint);
  const history = await train(3);

  const own = new TensorBoardWriter(join(logDir, 'own'));
  own.scalars({ 'κ/zero': 0, third: 1 / 3 }, 0);
  own.scalars({ third: -1 }, 2 ** 40);
  await own.flush();

  const [runs] = await askPython('training-files', 'read_events.py', [{ path: logDir }]);
  const curve = (part, name) => history.map((result) => [result.steps, Math.fround(result[part][name])]);
  const curves = (part) => ({ 'epoch/loss': curve(part, 'loss'), 'epoch/mae': curve(part, 'mae') });
  expect(runs).toEqual({
    train: {
      ...curves('train'),
      'epoch/learningRate': [2, 4, 6].map((step) => [step, Math.fround(0.01)]),
      'step/loss': [1, 2, 3, 4, 5, 6].map((step) => [step, expect.any(Number)]),
    },
    validation: curves('validation'),
    own: {
      'κ/zero': [[0, 0]],
      third: [
        [0, Math.fround(1 / 3)],
        [2 ** 40, -1],
      ],
    },
  });
});
