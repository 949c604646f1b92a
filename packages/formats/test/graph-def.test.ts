import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { grad, jit, loadGraphDef, memory, scope, tensor } from 'haft';
import { describe, expect, test } from 'vitest';
import { encodeProto, inspectGraphDef } from '../dist/internal.js';
import { MADE } from './support/checkpoints.js';
import { failure, scratch } from './support/files.js';
import { constant, dims, FLOAT, graphOf, library, node, placeholder } from './support/graphs.js';

const SQUARE = [placeholder('x'), node('square', 'Mul', ['x', 'x']), node('y', 'Neg', ['square:0'])];

describe('feeds and fetches', () => {
  test('results have the names that were asked for', async () => {
    const graph = await graphOf(...SQUARE);
    const results = await graph.run({ x: tensor([2, 3]) }, ['y', 'square:0', 'x:0', 'y']);
    expect(Object.entries(results).map(([name, value]) => [name, [...value.dataSync()]])).toEqual([
      ['y', [-4, -9]],
      ['square:0', [4, 9]],
      ['x:0', [2, 3]],
    ]);
  });

  test('only what the fetches need is run, or has to be supported', async () => {
    const graph = await graphOf(node('a', 'Strange'), node('b', 'Stranger', ['a']), node('y', 'Neg', ['b']));
    expect(graph.runSync({ 'b:0': tensor(1) }, ['y:0'])['y:0'].item()).toBe(-1);
    await expect(graph.run({}, ['y'])).rejects.toEqual(failure('UNIMPLEMENTED', 'Strange, Stranger.'));
  });

  test('a placeholder with a default may be left out', async () => {
    const graph = await graphOf(
      constant('two', 'float_val: 2'),
      node('x', 'PlaceholderWithDefault', ['two'], { dtype: FLOAT, shape: 'shape {}' }),
    );
    expect([graph.runSync({}, ['x']).x.item(), graph.runSync({ x: tensor(5) }, ['x']).x.item()]).toEqual([2, 5]);
  });

  test.each([
    [{}, ['x'], "need a value for 'x:0'"],
    [{ z: tensor([1]) }, ['x'], 'x:0: float32[?]'],
    [{ 'x:1': tensor([1]) }, ['x'], "no tensor 'x:1' to feed"],
    [{ x: tensor([[1]]) }, ['x'], 'must be float32[?], not float32[1, 1]'],
    [{ x: tensor([1], { dtype: 'int32' }) }, ['x'], 'not int32[1]'],
    [{ x: [1] }, ['x'], 'must be a tensor'],
    [{ x: tensor([1]), 'x:0': tensor([1]) }, ['x'], 'fed twice'],
    [{ x: tensor([1]) }, ['z:0'], "no node named 'z'"],
    [{ x: tensor([1]) }, ['y:1'], "no tensor 'y:1'"],
    [{ x: tensor([1]) }, 'x', 'a list of names'],
    [tensor([1]), ['x'], 'tensors by name'],
  ])('mistake %# is explained', async (feeds, fetches, message) => {
    const x = node('x', 'Placeholder', [], { dtype: FLOAT, shape: `shape { ${dims(-1)} }` });
    const graph = await graphOf(x, node('y', 'Neg', ['x']));
    await expect(graph.run(feeds, fetches)).rejects.toEqual(failure('INVALID_ARGUMENT', message));
  });
});

test('a graph works inside grad and jit', async () => {
  const graph = await graphOf(...SQUARE);
  const slope = grad((x) => graph.runSync({ x }, ['y']).y.sum());
  expect([slope(tensor(3)).item(), jit(slope)(tensor(4)).item(), grad(slope)(tensor(5)).item()]).toEqual([-6, -8, -2]);
});

test('variables last from run to run, and control edges order their updates', async () => {
  const graph = await graphOf(
    node('after', 'Neg', ['count', '^add']),
    node('add', 'AssignAdd', ['count', 'one']),
    node('init', 'Assign', ['count', 'one']),
    node('count', 'VariableV2', [], { dtype: FLOAT, shape: 'shape {}' }),
    constant('one', 'float_val: 1'),
  );
  await expect(graph.run({}, ['count'])).rejects.toEqual(failure('FAILED_PRECONDITION', "'count'"));
  expect(await graph.run({}, ['^init'])).toEqual({});
  expect([1, 2].map(() => graph.runSync({}, ['after']).after.item())).toEqual([-2, -3]);
});

test('a temporary variable is new in each run', async () => {
  const graph = await graphOf(
    placeholder('x'),
    node('sum', 'TemporaryVariable', [], { dtype: FLOAT, shape: 'shape {}' }),
    node('first', 'Assign', ['sum', 'x']),
    node('second', 'AssignAdd', ['first', 'x']),
    node('y', 'DestroyTemporaryVariable', ['second']),
  );
  expect([1, 5].map((x) => graph.runSync({ x: tensor(x) }, ['y']).y.item())).toEqual([2, 10]);
});

test('a function takes attributes from its caller', async () => {
  const graph = await graphOf(
    placeholder('x'),
    node('y', 'convert', ['x'], { to: 'type: DT_INT64' }),
    library(['convert', node('cast', 'Cast', ['x'], { DstT: 'placeholder: "to"' }), 'cast:y:0']).replace(
      'input_arg',
      'attr { name: "to" type: "type" } input_arg',
    ),
  );
  expect(graph.runSync({ x: tensor(2.5) }, ['y']).y.item()).toBe(2n);
});

test('no scope frees a graph, and dispose does', async () => {
  const before = memory();
  const graph = await scope(async () => {
    const loaded = await graphOf(constant('w', 'float_val: [1, 2]', [2000]), node('y', 'Neg', ['w']));
    loaded.runSync({}, ['y']);
    return loaded;
  });
  expect(scope(() => graph.runSync({}, ['y']).y.sum().item())).toBe(-3999);
  graph.dispose();
  expect(memory().bytes).toBeLessThanOrEqual(before.bytes);
  expect(() => graph.runSync({}, ['y'])).toThrow(failure('FAILED_PRECONDITION', 'disposed'));
});

test('inspecting lists the inputs, likely outputs and ops', async () => {
  const path = join(scratch(), 'graph');
  writeFileSync(path, [...SQUARE, node('z', 'Strange', ['x'])].join(''));
  expect(await inspectGraphDef(path)).toEqual({
    inputs: new Map([['x:0', { dtype: 'float32', shape: null }]]),
    outputs: ['y:0', 'z:0'],
    variables: new Map(),
    ops: new Map(['Mul', 'Neg', 'Placeholder', 'Strange'].map((op) => [op, 1])),
    unsupportedOps: ['Strange'],
  });
});

test('a SavedModel is sent to loadSavedModel', async () => {
  for (const path of ['keras-mlp/model', 'keras-mlp/model/saved_model.pb']) {
    await expect(loadGraphDef(join(MADE, path))).rejects.toEqual(failure('INVALID_ARGUMENT', 'loadSavedModel'));
  }
});

describe.each([
  ['one chain', (i: number) => (i % 2 ? ['Neg', i - 1] : ['Maximum', i - 1, i - 1])],
  ['a web', (i: number) => ['Maximum', i - 1, i >> 1]],
])('%s', (_, describeNode) => {
  test('of 100,000 nodes loads and runs', async () => {
    const count = 100_000;
    const dtype = { key: 'dtype', value: { value: { case: 'type', value: 1 } } };
    const nodes = Array.from({ length: count }, (_, index) => {
      const [op, ...inputs] = describeNode(index + 1);
      return { name: `n${index + 1}`, op, input: inputs.map((input) => `n${input}`) };
    });
    const path = join(scratch(), 'graph.pb');
    // Last first, so that the file's order is of no help.
    const node = [...nodes.reverse(), { name: 'n0', op: 'Placeholder', attr: [dtype] }];
    writeFileSync(path, encodeProto('GraphDef', { node }));
    using graph = await loadGraphDef(path);
    expect(graph.runSync({ n0: tensor(3) }, [`n${count}`])[`n${count}`].item()).toBe(3);
  });
});
