import { createContext } from 'haft';
import { test } from 'vitest';
import { allFixtures, MADE } from './support/checkpoints.js';
import { expectRecordedRuns } from './support/models.js';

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
  (fixture) => expectRecordedRuns(fixture, createContext({ device: fixture.device, mode: fixture.mode })),
  60_000,
);
