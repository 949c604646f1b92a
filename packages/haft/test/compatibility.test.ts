// Files that earlier releases wrote must still open. A failure here is never fixed by writing the files again.

import { copyFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { decodeProto } from '@haft/formats/internal';
import {
  inspectSafetensors,
  loadGraphDef,
  loadSavedModel,
  openCheckpoint,
  readNpy,
  readNpz,
  readSafetensors,
  tensor,
} from 'haft';
import { describe, expect, test } from 'vitest';
import { failure, scratch } from '../../formats/test/support/files.js';
import { fitLine, line, NUMBERS, OPTIMIZERS, POINTS, START, writeEvents } from './support/compatibility.mjs';

const FIXTURES = fileURLToPath(new URL('../../../fixtures/compatibility', import.meta.url));
const generations = readdirSync(FIXTURES).filter((name) => /^\d+$/.test(name));
const TEXT = ['oak', '', 'été'];

async function expectValues(tensors, expected) {
  expect(Object.keys(tensors).sort()).toEqual(Object.keys(expected).sort());
  for (const [name, values] of Object.entries(expected)) {
    expect([tensors[name].dtype, await tensors[name].toArray()]).toEqual([name === 'text' ? 'string' : name, values]);
  }
}

/** Each optimizer's change to one weight, from its textbook formula. */
const RULES = {
  sgd(state, gradient) {
    state.m = 0.5 * state.m + gradient;
    return 0.02 * state.m;
  },
  adam(state, gradient, step) {
    state.m = 0.5 * state.m + 0.5 * gradient;
    state.v = 0.75 * state.v + 0.25 * gradient ** 2;
    return (0.1 * (state.m / (1 - 0.5 ** step))) / Math.sqrt(state.v / (1 - 0.75 ** step));
  },
  rmsprop(state, gradient) {
    state.v = 0.75 * state.v + 0.25 * gradient ** 2;
    return (0.1 * gradient) / Math.sqrt(state.v);
  },
};

/** The weights after so many steps, and the loss of each step. */
function byArithmetic(name, steps) {
  let { slope, bias } = START;
  const [ofSlope, ofBias] = [0, 1].map(() => ({ m: 0, v: 0 }));
  const losses = [];
  for (let step = 1; step <= steps; step++) {
    const [i, j] = step % 2 === 1 ? [0, 1] : [2, 3];
    const [a, b] = [i, j].map((k) => slope * POINTS.x[k] + bias - POINTS.y[k]);
    losses.push((a * a + b * b) / 2);
    slope -= RULES[name](ofSlope, a * POINTS.x[i] + b * POINTS.x[j], step);
    bias -= RULES[name](ofBias, a + b, step);
  }
  return { slope, bias, losses };
}

function expectLine(model, { slope, bias }) {
  expect([model.kernel.item(), model.bias.item()]).toEqual([expect.closeTo(slope, 4), expect.closeTo(bias, 4)]);
}

describe.each(generations)('the files of generation %s', (generation) => {
  const path = (name) => join(FIXTURES, generation, name);
  const blank = () => line({ slope: 0, bias: 0 });
  const x = tensor([1, 2, -1, 0], { shape: [2, 2] });
  // relu(x · [[1, -2], [3, 4]] + 0.5)
  const y = [
    [7.5, 6.5],
    [0, 2.5],
  ];

  function copyOf(name) {
    const copy = join(scratch(), name);
    copyFileSync(path(name), copy);
    return copy;
  }

  test('a checkpoint, found by its state file', async () => {
    const checkpoint = await openCheckpoint(path('checkpoint'));
    const tensors = {};
    for (const key of checkpoint.entries.keys()) tensors[key] = await checkpoint.read(key);
    await expectValues(tensors, { ...NUMBERS, text: TEXT });
  });

  test('safetensors', async () => {
    await expectValues(await readSafetensors(path('values.safetensors')), NUMBERS);
    expect((await inspectSafetensors(path('values.safetensors'))).metadata).toEqual({ note: 'été' });
  });

  test('npy and npz', async () => {
    const { bfloat16, ...inNumPy } = NUMBERS;
    await expectValues({ float32: await readNpy(path('float32.npy')) }, { float32: NUMBERS.float32 });
    await expectValues(await readNpz(path('stored.npz')), { ...inNumPy, text: TEXT });
    await expectValues(await readNpz(path('deflated.npz')), { ...inNumPy, text: TEXT });
  });

  test('a SavedModel with variables, a loop and a table', async () => {
    using model = await loadSavedModel(path('model'));
    const run = async (signature, input) => (await model.run({ x: input }, { signature })).y.toArray();
    expect(await run('serving_default', x)).toEqual(y);
    expect([await run('add', x), await run('add', x), model.variables.total.item()]).toEqual([12, 14, 14]);
    expect(await run('loop', x)).toBe(128);
    expect(await run('lookup', tensor(['ash', 'elm']))).toEqual([2, -1]);
  });

  test.each(['frozen.pb', 'frozen.pbtxt'])('%s', async (name) => {
    using graph = await loadGraphDef(path(name));
    expect(await (await graph.run({ 'x:0': x }, ['y:0']))['y:0'].toArray()).toEqual(y);
  });

  test('weights', async () => {
    const model = blank();
    await model.loadWeights(path('weights.safetensors'));
    expectLine(model, START);
  });

  test.each(Object.keys(OPTIMIZERS))('the state of %s, from which training goes on', async (name) => {
    const [model, optimizer] = [line(byArithmetic(name, 2)), OPTIMIZERS[name]()];
    await optimizer.loadState(path(`${name}-state.safetensors`), model);
    await fitLine(model, { optimizer, epochs: 1 });
    expectLine(model, byArithmetic(name, 4));
  });

  test.each(['sgd-epoch', 'rmsprop-epoch', 'adam-epoch', 'adam-stopped'])('fit resumes from %s', async (file) => {
    const [name] = file.split('-');
    const [model, optimizer] = [blank(), OPTIMIZERS[name]()];
    const history = await fitLine(model, { optimizer, epochs: 2, checkpoint: copyOf(`${file}.safetensors`) });
    const { losses, ...weights } = byArithmetic(name, 4);
    expectLine(model, weights);
    expect(history.map(({ steps, train }) => [steps, train.loss])).toEqual([
      [2, expect.closeTo((losses[0] + losses[1]) / 2, 3)],
      [4, expect.closeTo((losses[2] + losses[3]) / 2, 3)],
    ]);
  });

  test.each([
    ['weights', (file) => blank().loadWeights(file)],
    ['adam-state', (file) => OPTIMIZERS.adam().loadState(file, blank())],
    ['adam-epoch', (checkpoint) => fitLine(blank(), { optimizer: OPTIMIZERS.adam(), checkpoint })],
  ])('%s, marked as of a later version, is refused and left alone', async (name, open) => {
    const file = copyOf(`${name}.safetensors`);
    const later = readFileSync(file, 'latin1').replace(/"haft.version":"\d"/, '"haft.version":"9"');
    writeFileSync(file, later, 'latin1');
    await expect(open(file)).rejects.toEqual(failure('FAILED_PRECONDITION', 'in version 9, and this Haft reads up to'));
    expect(readFileSync(file, 'latin1')).toBe(later);
  });

  test('an event file, which only TensorBoard reads, is still written the same', async () => {
    const kept = readFileSync(path('events/events.out.tfevents'));
    const points = [];
    // A record is a length in 8 bytes, its checksum in 4, the data, and its checksum in 4.
    for (let at = 0; at < kept.length; at += 16 + kept.readUInt32LE(at)) {
      const event = decodeProto('Event', kept.subarray(at + 12, at + 12 + kept.readUInt32LE(at)), 'events');
      for (const { tag, value } of event.summary?.value ?? []) points.push([event.step, tag, value.value]);
    }
    expect(points).toEqual([1, 2].map((step) => [BigInt(step), 'loss', 1 / step]));
    const folder = scratch();
    await writeEvents(folder);
    expect(readFileSync(join(folder, readdirSync(folder)[0]))).toEqual(kept);
  });
});
