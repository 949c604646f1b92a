import { join } from 'node:path';
import { createContext, loadGraphDef, loadSavedModel, scope } from 'haft';
import { expect, test } from 'vitest';
import { allFixtures, MADE } from './support/checkpoints.js';
import { expectMatch, readValues } from './support/models.js';

const models = allFixtures().filter(({ kind }) => kind !== 'checkpoint');

// Other people's models may be too large for the reference device.
const cases = [
  ...models.map((fixture) => ({ ...fixture, device: 'cpu', mode: 'eager' })),
  ...models.map((fixture) => ({ ...fixture, device: 'cpu', mode: 'async' })),
  ...models
    .filter(({ folder }) => folder.startsWith(MADE))
    .map((fixture) => ({ ...fixture, device: 'reference', mode: 'eager' })),
];

test.each(cases)(
  '$name gives TensorFlow’s answers on $device, in $mode mode',
  async (fixture) => {
    const { kind, folder, path, runs, device, mode } = fixture;
    const context = createContext({ device, mode });
    const isGraph = kind === 'graph_def';
    using model = await (isGraph ? loadGraphDef : loadSavedModel)(join(folder, path), { context });
    for (const [index, { signature, inputs, outputs }] of runs.entries()) {
      await scope(async () => {
        const names = Object.keys(outputs);
        const actual = await model.run(await readValues(folder, inputs, context), isGraph ? names : { signature });
        const expected = await readValues(folder, outputs, context);
        expect(Object.keys(actual).sort()).toEqual(names.toSorted());
        for (const name of names) expectMatch(`run ${index}: ${name}`, actual[name], expected[name], fixture);
      });
    }
  },
  60_000,
);
