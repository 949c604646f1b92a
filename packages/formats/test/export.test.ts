import { existsSync, mkdirSync, readdirSync, readlinkSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as haft from 'haft';
import { loadGraphDef, loadSavedModel, memory, saveGraphDef, saveSavedModel, scope, tensor, variable } from 'haft';
import { describe, expect, test } from 'vitest';
import { allFixtures, MADE } from './support/checkpoints.js';
import { failure, scratch } from './support/files.js';
import { expectMatch, readValues } from './support/models.js';
import { PROGRAMS } from './support/programs.js';

const TOLERANCE = { rtol: 1e-4, atol: 1e-4 };
const VECTOR = { x: { dtype: 'float32', shape: [null] } } as const;
const double = ({ x }) => ({ y: x.mul(2) });

function expectOutputs(actual, expected, tolerance = TOLERANCE) {
  expect(Object.keys(actual).sort()).toEqual(Object.keys(expected).sort());
  for (const name of Object.keys(expected)) expectMatch(name, actual[name], expected[name], tolerance);
}

function renamed(tensors, rename) {
  return Object.fromEntries(Object.entries(tensors).map(([name, value]) => [rename(name), value]));
}

async function outputOf(folder: string, values: number[]) {
  using model = await loadSavedModel(folder);
  return (await model.run({ x: tensor(values) })).y.toArray();
}

describe.each(Object.keys(PROGRAMS))('a function with %s', (name) => {
  test('reloads from a SavedModel', async () => {
    const { fn, inputs, feeds } = PROGRAMS[name]();
    const folder = join(scratch(), 'model');
    await saveSavedModel(folder, fn, inputs);
    using model = await loadSavedModel(folder);
    expect(model.signatures.serving_default.inputs).toEqual(inputs);
    for (const feed of feeds) expectOutputs(await model.run(feed), fn(feed));
  });

  test('reloads from a frozen graph, or says why it cannot be one', async () => {
    const { fn, inputs, feeds, needs } = PROGRAMS[name]();
    const file = join(scratch(), 'model.pb');
    if (needs) {
      await expect(saveGraphDef(file, fn, inputs)).rejects.toEqual(failure('UNIMPLEMENTED', needs));
      expect(existsSync(file)).toBe(false);
      return;
    }
    await saveGraphDef(file, fn, inputs);
    using graph = await loadGraphDef(file);
    for (const feed of feeds) {
      const expected = renamed(fn(feed), (output) => `${output}:0`);
      expectOutputs(await graph.run(feed, Object.keys(expected)), expected);
    }
  });
});

test.each(allFixtures().filter(({ kind, folder }) => kind === 'saved_model' && folder.startsWith(MADE)))(
  '$name gives TensorFlow’s answers after Haft has exported it again',
  async (fixture) => {
    const copy = join(scratch(), 'copy');
    using original = await loadSavedModel(join(fixture.folder, fixture.path));
    await saveSavedModel(copy, original);
    using model = await loadSavedModel(copy);
    const trainability = ({ variables }) => Object.entries(variables).map(([name, v]) => [name, v.trainable]);
    expect(trainability(model)).toEqual(trainability(original));
    for (const { signature, inputs, outputs } of fixture.runs) {
      const actual = await model.run(await readValues(fixture.folder, inputs), { signature });
      expectOutputs(actual, await readValues(fixture.folder, outputs), fixture);
    }
  },
);

describe('saveSavedModel', () => {
  test('writes signatures that share named variables, with the values of the moment of the call', async () => {
    const [total, spare] = [variable(tensor(1)), variable(tensor(7), { trainable: false })];
    const folder = join(scratch(), 'a', 'b');
    const signatures = {
      add: { fn: ({ x }) => total.assignAdd(x.sum()), inputs: VECTOR },
      read: { fn: () => [total.mul(2), spare], inputs: {} },
    };
    const saving = saveSavedModel(folder, signatures, { variables: { 'sums/total': total, 'spare one': spare } });
    total.assign(100);
    await saving;
    using model = await loadSavedModel(folder);
    const described = Object.entries(model.variables).map(([name, v]) => [name, v.item(), v.trainable]);
    expect(described).toEqual([
      ['spare_one', 7, false],
      ['sums/total', 1, true],
    ]);
    await model.run({ x: tensor([2, 3]) }, { signature: 'add' });
    const { output_0, output_1 } = await model.run({}, { signature: 'read' });
    expect([output_0.item(), output_1.item()]).toEqual([12, 7]);
  });

  test('writes a loaded model as fine-tuning has left it, even over its own folder', async () => {
    const folder = join(scratch(), 'model');
    const w = variable(tensor(3), { name: 'w' });
    await saveSavedModel(folder, ({ x }) => ({ y: x.mul(w) }), VECTOR);
    using model = await loadSavedModel(folder);
    // Adam's first step is its learning rate, against the sign of the gradient.
    new haft.Adam({ learningRate: 1 }).minimize(() => model.runSync({ x: tensor([1]) }).y.sum());
    await saveSavedModel(folder, model);
    expect(await outputOf(folder, [10])).toEqual([expect.closeTo(20, 3)]);
  });

  test.each([{ mode: 'async' }, { device: 'reference' }])('takes what lives in a context of %o', async (options) => {
    const context = haft.createContext(options);
    const [w, table] = [variable(tensor(3, { context })), new haft.LookupTable([1], [5], { context })];
    const offset = w.assignAdd(1).square();
    const folder = join(scratch(), 'model');
    await saveSavedModel(folder, ({ x }) => ({ y: x.mul(w).add(offset).add(table.lookup(1)) }), VECTOR);
    expect(await outputOf(folder, [10])).toEqual([10 * 4 + 16 + 5]);
  });

  test('takes turns, fills an empty folder, keeps a link, and leaves nothing else behind', async () => {
    const root = scratch();
    mkdirSync(join(root, 'real'));
    symlinkSync('real', join(root, 'link'));
    await Promise.all([2, 3, 4].map((k) => saveSavedModel(join(root, 'link'), ({ x }) => ({ y: x.mul(k) }), VECTOR)));
    expect(await outputOf(join(root, 'real'), [1])).toEqual([4]);
    expect([readdirSync(root), readlinkSync(join(root, 'link'))]).toEqual([['link', 'real'], 'real']);
  });

  test('never replaces files that are not a model’s', async () => {
    const root = scratch();
    const folder = join(root, 'model');
    await saveSavedModel(folder, double, VECTOR);
    writeFileSync(join(folder, 'notes.txt'), 'mine');
    for (const [path, text] of [
      [folder, 'notes.txt'],
      [root, 'holds model'],
      [join(folder, 'notes.txt'), 'is a file'],
    ]) {
      await expect(saveSavedModel(path, double, VECTOR)).rejects.toEqual(failure('ALREADY_EXISTS', text));
    }
    expect(readdirSync(folder)).toEqual(['notes.txt', 'saved_model.pb', 'variables']);
  });

  const outside = haft.list.empty();
  const gone = variable(tensor(1), { name: 'gone' });
  const words = new haft.LookupTable(['a'], ['b']);
  const disposing = ({ x }) => [x.mul(gone), gone.dispose()].slice(0, 1);
  test.each([
    ['no types', [double], 'INVALID_ARGUMENT', 'expected the types of the inputs'],
    ['a list of types', [double, [VECTOR.x]], 'INVALID_ARGUMENT', 'expected the types of the inputs'],
    [
      'a wrong dtype',
      [double, { x: { dtype: 'float', shape: [] } }],
      'INVALID_ARGUMENT',
      "the input 'x' needs a dtype",
    ],
    ['no shape', [double, { x: { dtype: 'float32' } }], 'INVALID_ARGUMENT', "the input 'x' needs a shape"],
    ['no function', [42], 'INVALID_ARGUMENT', 'expected a function, a model or signatures'],
    ['no signature', [{}], 'INVALID_ARGUMENT', 'at least one signature'],
    ['a bare function as a signature', [{ predict: double }], 'INVALID_ARGUMENT', 'must be { fn, inputs }'],
    ['an async function', [async ({ x }) => x, VECTOR], 'INVALID_ARGUMENT', 'promise'],
    ['no output', [() => ({}), VECTOR], 'INVALID_ARGUMENT', 'at least one tensor'],
    ['a number as an output', [() => ({ y: 1 }), VECTOR], 'INVALID_ARGUMENT', "the output 'y'"],
    [
      'inputs that Python confuses',
      [() => tensor(1), { 'a.b': VECTOR.x, a_b: VECTOR.x }],
      'INVALID_ARGUMENT',
      "'a.b' and 'a_b'",
    ],
    ['a captured list', [() => haft.list.length(outside), {}], 'UNIMPLEMENTED', 'such as a list'],
    ['a disposed variable', [disposing, VECTOR], 'FAILED_PRECONDITION', "'gone'"],
    [
      'a table that TensorFlow lacks',
      [() => words.insert(['c'], ['d']).size(), {}],
      'UNIMPLEMENTED',
      'from string to string',
    ],
    ['a kernel that TensorFlow lacks', [({ x }) => x.cast('uint64').pow(2), VECTOR], 'UNIMPLEMENTED', 'Pow on uint64'],
  ])('refuses %s, and writes nothing', async (_, args, code, text) => {
    const root = scratch();
    await expect(saveSavedModel(join(root, 'model'), ...args)).rejects.toEqual(failure(code, text));
    expect(readdirSync(root)).toEqual([]);
  });
});

describe('saveGraphDef', () => {
  test('writes text, with the values that the variables had', async () => {
    const [file, w] = [join(scratch(), 'graph.pbtxt'), variable(tensor([1.5, -2]))];
    await saveGraphDef(file, ({ x }) => ({ y: x.mul(w) }), VECTOR);
    w.assign([0, 0]);
    using graph = await loadGraphDef(file);
    expect(await (await graph.run({ 'x:0': tensor([2, 2]) }, ['y:0']))['y:0'].toArray()).toEqual([3, -4]);
  });

  test.each(['x', 'y:0', 'a b'])('refuses to name an output %s', async (name) => {
    const saving = saveGraphDef(join(scratch(), 'graph.pb'), ({ x }) => ({ [name]: x }), VECTOR);
    await expect(saving).rejects.toEqual(failure('INVALID_ARGUMENT', `'${name}' cannot name a node`));
  });
});

test.each([saveSavedModel, saveGraphDef])('$name frees all that it makes', async (save) => {
  const before = memory();
  await scope(async () => {
    using w = variable(haft.ones([500]));
    const outer = haft.ones([500]);
    await save(
      join(scratch(), 'out'),
      ({ x }) =>
        x
          .mul(w)
          .add(outer)
          .add(tensor(new Float32Array(500))),
      VECTOR,
    );
  });
  expect(memory().tensors).toBeLessThanOrEqual(before.tensors);
  expect(memory().bytes).toBeLessThanOrEqual(before.bytes);
});
