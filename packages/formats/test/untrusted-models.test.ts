import { existsSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadSavedModel, saveCheckpoint, tensor } from 'haft';
import { describe, expect, test } from 'vitest';
import { copyOf } from './support/checkpoints.js';
import { failure, scratch } from './support/files.js';
import {
  constant,
  FLOAT,
  graphOf,
  initializer,
  library,
  node,
  placeholder,
  signature,
  text,
  writeModel,
} from './support/graphs.js';

/** Functions f0, f1, …, each of which calls the next `calls` times. */
function nest(depth: number, calls: number) {
  const functions = Array.from({ length: depth }, (_, level) => {
    const op = level + 1 < depth ? `f${level + 1}` : 'Neg';
    const nodes = Array.from({ length: calls }, (_, i) => node(`n${i}`, op, [i === 0 ? 'x' : `n${i - 1}:y:0`]));
    return [`f${level}`, nodes.join(''), `n${calls - 1}:y:0`];
  });
  return [node('y', 'f0', ['x']), library(...functions)];
}

async function run(...parts: string[]) {
  return (await (await graphOf(placeholder('x'), ...parts)).run({ x: tensor(1) }, ['y'])).y;
}

test.each([
  ['a cycle', [node('y', 'Neg', ['z']), node('z', 'Neg', ['y'])], 'cycle'],
  ['a cycle of control edges', [node('y', 'Neg', ['x', '^y'])], 'cycle'],
  ['two nodes of one name', [node('y', 'Neg', ['x']), node('y', 'Abs', ['x'])], "two nodes named 'y'"],
  ['recursion', [node('y', 'f', ['x']), library(['f', node('n', 'f', ['x']), 'n:y:0'])], 'calls itself'],
  ['a missing function', [node('y', 'PartitionedCall', ['x'], { f: 'func { name: "g" }' })], "no function named 'g'"],
  ['deep nesting', nest(2000, 1), 'limit of 64'],
  ['calls that multiply', nest(60, 2), 'limit of 1000000 nodes'],
  ['a huge constant', [constant('y', 'float_val: 1', [2 ** 20, 2 ** 20])], 'limit'],
  ['a constant that is mostly padding', [constant('y', 'float_val: [1, 2]', [2 ** 28])], 'limit'],
  ['a constant shorter than it says', [constant('y', 'tensor_content: "abcd"', [2 ** 40])], 'holds 4'],
  ['a huge number of outputs', [node('y', 'Unpack', ['x'], { num: `i: ${2 ** 40}` })], 'at most'],
  ['a missing attribute', [node('y', 'Cast', ['x'])], "at the Cast 'y'"],
])('%s is refused, with the name of the file', async (_, parts, message) => {
  const error = await run(...parts).catch((caught) => caught);
  expect(error).toEqual(failure('INVALID_ARGUMENT', message));
  expect(error.message).toContain('graph.pbtxt');
});

test('nesting up to the limit works', async () => {
  expect((await run(...nest(64, 1))).item()).toBe(-1);
});

test('a large constant of one value takes no memory', async () => {
  const size = await run(constant('big', 'float_val: 1', [2 ** 28]), node('y', 'Size', ['big']));
  expect(size.item()).toBe(2 ** 28);
});

test.each(['__proto__', 'constructor'])('%s is only a name', async (name) => {
  const graph = [
    placeholder('x'),
    node(name, 'VariableV2', [], { dtype: FLOAT, shape: 'shape {}' }),
    node('y', 'Assign', [name, 'x'], { [name]: 'i: 1' }),
  ];
  using model = await loadSavedModel(writeModel(graph, signature(name, { [name]: 'x' }, { [name]: 'y' })));
  const outputs = await model.run({ [name]: tensor(3) }, { signature: name });
  for (const record of [outputs, model.variables, model.signatures, model.signatures[name].inputs]) {
    expect(Object.keys(record)).toEqual([name]);
  }
  expect([outputs[name].item(), model.variables[name].item()]).toEqual([3, 3]);
  await expect(run(node('y', name, ['x']))).rejects.toEqual(failure('UNIMPLEMENTED', name));
});

describe('files', () => {
  const OUTSIDE = failure('INVALID_ARGUMENT', 'outside');

  /** Looks 'b' up in a table from the file `path`, which is an asset if `asset` is given. */
  function tableModel(path: string, asset?: string, attrs = {}) {
    return writeModel(
      [
        text('path', path),
        text('word', 'b'),
        constant('missing', 'float_val: -1'),
        node('table', 'HashTableV2', [], { key_dtype: 'type: DT_STRING', value_dtype: FLOAT }),
        node('fill', 'InitializeTableFromTextFileV2', ['table', 'path'], {
          key_index: 'i: 0',
          value_index: 'i: 1',
          ...attrs,
        }),
        node('y', 'LookupTableFindV2', ['table', 'word', 'missing']),
      ],
      signature('f', {}, { y: 'y' }),
      initializer('fill'),
      asset ? `asset_file_def { tensor_info { name: "path:0" } filename: ${JSON.stringify(asset)} }` : '',
    );
  }

  function writeOutside() {
    const path = join(scratch(), 'words');
    writeFileSync(path, 'b\t2\n');
    return path;
  }

  test('an asset may be a link within the folder, and the folder may be a link', async () => {
    const folder = tableModel('/elsewhere', 'words');
    writeFileSync(join(folder, 'real'), 'a\t1\nb\t2\n');
    symlinkSync('../real', join(folder, 'assets/words'));
    const link = join(scratch(), 'link');
    symlinkSync(folder, link);
    using model = await loadSavedModel(link);
    expect((await model.run({})).y.item()).toBe(2);
  });

  test('a path may not leave the folder', async () => {
    const path = writeOutside();
    for (const folder of [tableModel(path), tableModel('', path), tableModel('', '../../words')]) {
      writeFileSync(join(folder, '../words'), 'b\t2\n');
      await expect(loadSavedModel(folder)).rejects.toEqual(OUTSIDE);
    }
  });

  test('nor may a link', async () => {
    const folder = tableModel('', 'words');
    symlinkSync(writeOutside(), join(folder, 'assets/words'));
    await expect(loadSavedModel(folder)).rejects.toEqual(OUTSIDE);
  });

  test.each(['variables', 'variables/variables.data-00000-of-00001'])('nor may %s be a link', async (name) => {
    const [folder, moved] = [join(copyOf('keras-mlp'), 'model'), join(scratch(), 'moved')];
    renameSync(join(folder, name), moved);
    symlinkSync(moved, join(folder, name));
    await expect(loadSavedModel(folder)).rejects.toEqual(OUTSIDE);
  });

  test('a restore op reads no other checkpoint', async () => {
    const prefix = join(scratch(), 'other');
    await saveCheckpoint(prefix, { w: tensor(1) });
    const graph = [text('prefix', prefix), text('key', 'w'), node('y', 'Restore', ['prefix', 'key'], { dt: FLOAT })];
    await expect(loadSavedModel(writeModel(graph, initializer('y')))).rejects.toEqual(OUTSIDE);
    const reading = loadSavedModel(writeModel(graph, signature('f', {}, { y: 'y' })));
    await expect(reading).rejects.toEqual(failure('UNIMPLEMENTED', 'may not read or write files'));
  });

  test.each(['WriteFile', 'SaveV2', 'ReadFile'])('%s never runs', async (op) => {
    const path = join(scratch(), 'written');
    const graph = [text('path', path), node('y', op, ['path', 'path'])];
    const refusal = failure('UNIMPLEMENTED', 'may not read or write files');
    await expect(loadSavedModel(writeModel(graph, initializer('y')))).rejects.toEqual(refusal);
    await expect(run(...graph)).rejects.toEqual(refusal);
    expect(existsSync(path)).toBe(false);
  });

  test.each([
    ['a\t1\n\nb\t2\n', {}, 'line 2'],
    ['a\n', {}, 'no column 1'],
    ['a\tone\n', {}, 'no float32'],
    ['a\t1\n', { vocab_size: `i: ${2 ** 40}` }, 'but has 1'],
  ])('a bad vocabulary %# is explained', async (content, attrs, message) => {
    const folder = tableModel('', 'words', attrs);
    writeFileSync(join(folder, 'assets/words'), content);
    await expect(loadSavedModel(folder)).rejects.toEqual(failure('INVALID_ARGUMENT', message));
  });
});
